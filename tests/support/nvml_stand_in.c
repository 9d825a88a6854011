/*
 * Stands in for libnvidia-ml.so.1. Each GPU is a file in the folder $NVML_STAND_IN, named after its address, with a mode
 * and the bytes a second to and from it. The mode may change at any time:
 *   gpm      Hopper or later          fields   an earlier GPU, whose counts wrap
 *   mig      GPM is refused           refused  every count is refused
 *   stall    a read takes 200 ms      lost     it has fallen off the bus
 *   hang     no call returns
 * In the modes copies and swapped, GPM counts the copies of copying_opencl.c, and the two numbers are its factors.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NO_PERMISSION = 4, NOT_FOUND = 6, GPU_IS_LOST = 15 };

struct gpu { char path[512], mode[16]; double to, from; };
struct sample { struct gpu* gpu; double seconds, copied[2]; };
struct field { unsigned id, scope; long long timestamp, latency; int type, result; uint64_t value; };
struct metric { unsigned id; int result; double value; char* names[3]; };
struct query { unsigned version, count; struct sample *earlier, *later; struct metric metrics[]; };

static int is(struct gpu* gpu, const char* mode) { return strcmp(gpu->mode, mode) == 0; }

static int counts_copies(struct gpu* gpu) { return is(gpu, "copies") || is(gpu, "swapped"); }

static int look(struct gpu* gpu) {
  FILE* file = fopen(gpu->path, "r");
  if (!file) return NOT_FOUND;
  const int words = fscanf(file, "%15s %lf %lf", gpu->mode, &gpu->to, &gpu->from);
  fclose(file);
  while (is(gpu, "hang")) pause();
  return words != 3 || is(gpu, "lost") ? GPU_IS_LOST : SUCCESS;
}

int nvmlInit_v2(void) { return getenv("NVML_STAND_IN") ? SUCCESS : NO_PERMISSION; }

int nvmlDeviceGetHandleByPciBusId_v2(const char* address, struct gpu** gpu) {
  *gpu = calloc(1, sizeof **gpu);
  snprintf((*gpu)->path, sizeof (*gpu)->path, "%s/%s", getenv("NVML_STAND_IN"), address);
  return look(*gpu);
}

int nvmlGpmQueryDeviceSupport(struct gpu* gpu, unsigned support[2]) {
  support[1] = counts_copies(gpu) || is(gpu, "gpm") || is(gpu, "mig") || is(gpu, "refused");
  return SUCCESS;
}

int nvmlGpmSampleAlloc(struct sample** sample) {
  *sample = calloc(1, sizeof **sample);
  return SUCCESS;
}

int nvmlGpmSampleGet(struct gpu* gpu, struct sample* sample) {
  sample->gpu = gpu;
  if (counts_copies(gpu)) {
    char path[512];
    struct timespec now;
    snprintf(path, sizeof path, "%s/copied", getenv("NVML_STAND_IN"));
    FILE* file = fopen(path, "r");
    const size_t found = fread(sample->copied, sizeof sample->copied, 1, file);
    fclose(file);
    clock_gettime(CLOCK_MONOTONIC, &now);
    sample->seconds = now.tv_sec + now.tv_nsec / 1e9;
    return found == 1 ? SUCCESS : NOT_SUPPORTED;
  }
  return look(gpu) ?: is(gpu, "gpm") ? SUCCESS : NOT_SUPPORTED;
}

int nvmlGpmMetricsGet(struct query* query) {
  const struct sample *earlier = query->earlier, *later = query->later;
  struct gpu* gpu = later->gpu;
  for (struct metric* metric = query->metrics; metric < query->metrics + query->count; ++metric) {
    metric->value = (metric->id == 20 ? gpu->from : gpu->to) / 1048576;
    const int way = (metric->id == 20) != is(gpu, "swapped");
    if (counts_copies(gpu)) metric->value *= (later->copied[way] - earlier->copied[way]) / (later->seconds - earlier->seconds);
  }
  return SUCCESS;
}

int nvmlDeviceGetFieldValues(struct gpu* gpu, int count, struct field* fields) {
  struct timespec now;
  if (look(gpu) != SUCCESS) return GPU_IS_LOST;
  if (is(gpu, "stall")) usleep(200000);
  clock_gettime(CLOCK_MONOTONIC, &now);
  for (struct field* field = fields; field < fields + count; ++field) {
    field->type = 3;
    field->result = is(gpu, "refused") ? NO_PERMISSION : SUCCESS;
    field->value = (uint32_t)(uint64_t)((field->id == 197 ? gpu->from : gpu->to) * (now.tv_sec + now.tv_nsec / 1e9));
  }
  return SUCCESS;
}

int nvmlDeviceGetPcieReplayCounter(struct gpu* gpu, unsigned* replays) {
  *replays = 7;
  return SUCCESS;
}
