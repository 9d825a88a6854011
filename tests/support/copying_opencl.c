/* An OpenCL library with one GPU at 0000:11:00.0, whose copies only add their bytes to $NVML_STAND_IN/copied. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static double copied[2];

static int copy(int direction, size_t bytes) {
  char path[512];
  snprintf(path, sizeof path, "%s/copied", getenv("NVML_STAND_IN"));
  usleep(10000);
  copied[direction] += bytes;
  FILE* file = fopen(path, "r+");
  fwrite(copied, sizeof copied, 1, file);
  return fclose(file);
}

int clGetPlatformIDs(unsigned most, void** platforms, unsigned* count) { return *count = 1, 0; }
int clGetDeviceIDs(void* platform, long type, unsigned most, void** devices, unsigned* count) { return *count = 1, 0; }

int clGetDeviceInfo(void* device, unsigned what, size_t size, void* value, size_t* written) {
  const unsigned address[4] = {0, 0x11, 0, 0};
  if (what == 0x410f) memcpy(value, address, sizeof address); /* CL_DEVICE_PCI_BUS_INFO_KHR */
  return 0;
}

void* clCreateContext() { return copied; }
void* clCreateCommandQueue() { return copied; }
void* clCreateBuffer() { return copied; }
void* clEnqueueMapBuffer(void* queue, void* buffer, int blocks, long flags, size_t at, size_t bytes) { return malloc(bytes); }
int clEnqueueWriteBuffer(void* queue, void* buffer, int blocks, size_t at, size_t bytes) { return copy(0, bytes); }
int clEnqueueReadBuffer(void* queue, void* buffer, int blocks, size_t at, size_t bytes) { return copy(1, bytes); }
int clEnqueueUnmapMemObject() { return 0; }
int clFinish() { return 0; }
int clReleaseMemObject() { return 0; }
int clReleaseCommandQueue() { return 0; }
int clReleaseContext() { return 0; }
