/*
 * Stands in for libnvidia-ml.so.1. Each GPU is a file in the folder $NVML_STAND_IN, named after its address, with a mode
 * and the bytes a second to and from it. The mode may change at any time:
 *   gpm      Hopper or later          fields   an earlier GPU, whose counts wrap
 *   mig      GPM is refused           refused  every count is refused
 *   stall    a read takes 200 ms      lost     it has fallen off the bus
 *   hang     no call returns
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NO_PERMISSION = 4, NOT_FOUND = 6, GPU_IS_LOST = 15 };

struct gpu { char path[512], mode[16]; double to, from; };
struct sample { struct gpu* gpu; };
struct field { unsigned id, scope; long long timestamp, latency; int type, result; uint64_t value; };
struct metric { unsigned id; int result; double value; char* names[3]; };
struct query { unsigned version, count; struct sample *earlier, *later; struct metric metrics[]; };

static int is(struct gpu* gpu, const char* mode) { return strcmp(gpu->mode, mode) == 0; }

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
  support[1] = is(gpu, "gpm") || is(gpu, "mig") || is(gpu, "refused");
  return SUCCESS;
}

int nvmlGpmSampleAlloc(struct sample** sample) {
  *sample = calloc(1, sizeof **sample);
  return SUCCESS;
}

int nvmlGpmSampleGet(struct gpu* gpu, struct sample* sample) {
  sample->gpu = gpu;
  return look(gpu) ?: is(gpu, "gpm") ? SUCCESS : NOT_SUPPORTED;
}

int nvmlGpmMetricsGet(struct query* query) {
  const struct gpu* gpu = query->later->gpu;
  for (struct metric* metric = query->metrics; metric < query->metrics + query->count; ++metric)
    metric->value = (metric->id == 20 ? gpu->from : gpu->to) / 1048576;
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
