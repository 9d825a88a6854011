// SPDX-License-Identifier: GPL-2.0-only
/*
 * The data-fabric counters of a virtual EPYC. Debian builds amd-uncore into the kernel, where it gives up at boot
 * because QEMU lacks its CPUID bits. So fetch-kernel takes the driver's source from Debian's package, and it is
 * compiled here unchanged, with its few hardware accesses redirected to the model.
 */
#include <linux/cpu.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include "silicon.h"

#define COUNTERS 16
#define COMPLEXES 8
#define FIRST_EVENT 0x81f
#define EVENT_STRIDE 0x40
#define LOCAL 0x400
#define REMOTE 0x800
#define ANY_DMA 0x3fe /* the lowest bit selects writes */

/* `held` beats were counted up to the moment when the selected traffic stood at `mark`. */
static struct counter { u64 control, held, mark; } counters[8][COUNTERS];

static int this_socket(void) { return topology_physical_package_id(raw_smp_processor_id()); }

static u64 selected(u64 control)
{
	u32 event = ((control & 0xff) | (control >> 32 & 0x3f) << 8) - FIRST_EVENT;
	u32 umask = (control >> 8 & 0xff) | (control >> 24 & 0xf) << 8;

	if (!(control & BIT(22)) || event % EVENT_STRIDE || event / EVENT_STRIDE >= COMPLEXES || (umask & ANY_DMA) != ANY_DMA)
		return 0;
	return silicon_beats(this_socket() * COMPLEXES + event / EVENT_STRIDE, !(umask & 1), umask & LOCAL, umask & REMOTE);
}

static struct counter *settled(int index)
{
	struct counter *counter = &counters[this_socket()][index];
	u64 total = selected(counter->control);

	if (total > counter->mark)
		counter->held += total - counter->mark;
	counter->mark = total;
	return counter;
}

static u64 read_counter(int rdpmc_index)
{
	silicon_count_access(false);
	return settled(rdpmc_index < 10 ? rdpmc_index - 6 : rdpmc_index - 12)->held & GENMASK_ULL(47, 0);
}

static void write_register(u32 msr, u64 value)
{
	struct counter *counter = settled((msr - MSR_F15H_NB_PERF_CTL) / 2);

	silicon_count_access(true);
	if (msr & 1) {
		counter->held = value;
		return;
	}
	counter->control = value;
	counter->mark = selected(value);
}

#undef boot_cpu_has
#undef rdpmcl
#undef topology_amd_node_id
#define boot_cpu_has(feature) ((feature) != X86_FEATURE_PERFCTR_LLC)
#define cpuid_ebx(leaf) (COUNTERS << 10)
#define cpuid(leaf, a, b, c, d) (*(a) = *(b) = *(c) = *(d) = 0) /* no memory-controller counters */
#define rdpmcl(index, value) ((value) = read_counter(index))
#define wrmsrl(msr, value) write_register(msr, value)
#define topology_amd_node_id(cpu) topology_physical_package_id(cpu)

#include "amd-uncore.c"
