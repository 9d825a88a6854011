/* An OpenCL library that offers two GPUs as ROCm does, and names the one for which a context is asked. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned char buses[] = {0x19, 0xc5};

cl_int clGetPlatformIDs(cl_uint most, cl_platform_id* platforms, cl_uint* count) {
  *count = 1;
  return CL_SUCCESS;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint most, cl_device_id* devices, cl_uint* count) {
  for (*count = 0; *count < sizeof buses; ++*count) devices[*count] = (cl_device_id)&buses[*count];
  return CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void* value, size_t* written) {
  if (what != 0x4037) return CL_INVALID_VALUE; /* CL_DEVICE_TOPOLOGY_AMD */
  *(cl_uint*)value = 1;
  ((unsigned char*)value)[21] = *(unsigned char*)device;
  return CL_SUCCESS;
}

cl_context clCreateContext(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
                           void (*notify)(const char*, const void*, size_t, void*), void* data, cl_int* status) {
  printf("bus %02x\n", *(unsigned char*)devices[0]);
  exit(0);
}

cl_int clReleaseContext(cl_context context) { return CL_SUCCESS; }
