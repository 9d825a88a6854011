// SPDX-License-Identifier: GPL-2.0-only
/*
 * The memory controllers, cache slices (CHAs) and UPI links of a virtual Ice Lake. The events are those of Intel's
 * icelakex_uncore.json, and the registers those of its uncore performance monitoring manual.
 */
#include <linux/debugfs.h>
#include <linux/io.h>
#include <linux/timer.h>
#include "silicon.h"

#define SOCKETS 2
#define COUNTERS 4
#define ENABLE BIT(22)

#define SLICES 8
#define SLICE_MSR 0xe00
#define SLICE_STRIDE 0xe
#define SLICE_CONTROL 1
#define SLICE_COUNTER 8

#define UPI_COUNTER 0x320
#define UPI_CONTROL 0x350

#define CHANNELS 8 /* two of the three that each of the four controllers has room for */
#define MEMORY_REGISTERS(socket) (0x11000000 + 0x800000 * (socket))
#define CHANNEL_BOX(n) (0x40000 * ((n) / 2) + 0x22800 + 0x4000 * ((n) % 2))
#define CHANNEL_COUNTER 0x8
#define CHANNEL_CONTROL 0x40

/* `held` events were counted up to the moment when the selected ones stood at `mark`. */
struct counter { u64 control, held, mark; };
struct socket_counters {
	u64 dram_read, dram_write, upi_sent; /* bytes so far */
	struct counter slices[SLICES][COUNTERS], link[COUNTERS], channels[CHANNELS][COUNTERS];
	void __iomem *memory_registers;
};
typedef u64 selector(int socket, u64 control);

static struct socket_counters sockets[SOCKETS];
static struct timer_list timer;
static DEFINE_RAW_SPINLOCK(lock);

/* UNC_CHA_TOR_INSERTS.IO_*. A quarter of the devices' requests miss the cache, and an eighth go to the other socket. */
static u64 slice_events(int socket, u64 control)
{
	u64 reads = silicon_socket_dma(socket, true) / 64 / SLICES, writes = silicon_socket_dma(socket, false) / 64 / SLICES;

	switch ((control & 0xffff) == 0x0435 ? control >> 32 : 0) {
	case 0xc8f3ff: return reads;
	case 0xc8f3fe: return reads / 4;
	case 0xc8f2ff: return reads * 7 / 8;
	case 0xc8f37f: return reads / 8;
	case 0xcc43ff: return writes;
	case 0xcc43fe: return writes / 4;
	case 0xcc42ff: return writes * 7 / 8;
	case 0xcc437f: return writes / 8;
	default: return 0;
	}
}

/* UNC_UPI_TxL_FLITS.ALL_DATA. A line takes nine flits. */
static u64 link_events(int socket, u64 control)
{
	return (control & 0xffff) == 0x0f02 ? sockets[socket].upi_sent / 64 * 9 : 0;
}

/* UNC_M_CAS_COUNT.RD and .WR */
static u64 channel_events(int socket, u64 control)
{
	switch (control & 0xffff) {
	case 0x0f04: return sockets[socket].dram_read / 64 / CHANNELS;
	case 0x3004: return sockets[socket].dram_write / 64 / CHANNELS;
	default: return 0;
	}
}

/* Counts up to now, and from now on what `control` selects. */
static u64 settle(struct counter *c, selector *events, int socket, u64 control)
{
	unsigned long flags;
	u64 total;

	raw_spin_lock_irqsave(&lock, flags);
	total = events(socket, c->control);
	if (c->control & ENABLE)
		c->held += total - c->mark;
	c->mark = control == c->control ? total : events(socket, control);
	c->control = control;
	raw_spin_unlock_irqrestore(&lock, flags);
	return c->held;
}

bool host_has_msr(u32 msr)
{
	return msr - SLICE_MSR < SLICES * SLICE_STRIDE;
}

u64 host_read_msr(int socket, u32 msr)
{
	struct counter *slice = sockets[socket].slices[(msr - SLICE_MSR) / SLICE_STRIDE];
	u32 n = (msr - SLICE_MSR) % SLICE_STRIDE - SLICE_COUNTER;

	return n < COUNTERS ? settle(&slice[n], slice_events, socket, slice[n].control) : 0;
}

void host_write_msr(int socket, u32 msr, u64 value)
{
	struct counter *slice = sockets[socket].slices[(msr - SLICE_MSR) / SLICE_STRIDE];
	u32 n = (msr - SLICE_MSR) % SLICE_STRIDE - SLICE_CONTROL;

	if (n < COUNTERS)
		settle(&slice[n], slice_events, socket, value);
}

/* The kernel reads the low half of a counter first. */
void host_read_link(int socket, int where, u32 *value)
{
	struct counter *link = sockets[socket].link;
	u32 n = (u32)(where - UPI_COUNTER) / 8;

	if (n < COUNTERS)
		*value = where % 8 ? link[n].held >> 32 : settle(&link[n], link_events, socket, link[n].control);
}

void host_write_link(int socket, int where, u32 value)
{
	u32 n = (u32)(where - UPI_CONTROL) / 8;

	if (n < COUNTERS && where % 8 == 0)
		settle(&sockets[socket].link[n], link_events, socket, value);
}

/* The channels' registers are plain memory, so no access traps. */
static void refresh_channels(struct timer_list *unused)
{
	int socket, channel, n;

	for (socket = 0; socket < SOCKETS; socket++)
		for (channel = 0; channel < CHANNELS; channel++) {
			void __iomem *box = sockets[socket].memory_registers + CHANNEL_BOX(channel);

			for (n = 0; n < COUNTERS; n++)
				writeq(settle(&sockets[socket].channels[channel][n], channel_events, socket,
					      readl(box + CHANNEL_CONTROL + 4 * n)),
				       box + CHANNEL_COUNTER + 8 * n);
		}
	mod_timer(&timer, jiffies + HZ / 50);
}

void host_start(struct dentry *dir)
{
	int socket;

	for (socket = 0; socket < SOCKETS; socket++) {
		struct dentry *own = debugfs_create_dir(socket ? "socket1" : "socket0", dir);

		debugfs_create_u64("dram_read", 0644, own, &sockets[socket].dram_read);
		debugfs_create_u64("dram_write", 0644, own, &sockets[socket].dram_write);
		debugfs_create_u64("upi_sent", 0644, own, &sockets[socket].upi_sent);
		sockets[socket].memory_registers = ioremap(MEMORY_REGISTERS(socket), 0x100000);
		if (!sockets[socket].memory_registers)
			panic("silicon: cannot map the memory controllers");
	}
	timer_setup(&timer, refresh_channels, 0);
	refresh_channels(NULL);
}
