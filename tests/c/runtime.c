/* Stands in for the runtime of CUDA, HIP or Level Zero, as its file is named.
 *
 * The device's memory faults when the host touches it. Its contents lie in a second mapping.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SIZE = 64 << 20, CONTEXT = 0xC0 };
static char *memory, *contents;
static __thread intptr_t current;
/* The test's switches, and what it may look at. */
int device_hidden, device_broken;
size_t device_largest_copy, device_bytes_to_pinned;

void *device_memory(void) {
  memory = mmap(NULL, SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  contents = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory;
}

static int on_device(const void *pointer) { return (uintptr_t)pointer - (uintptr_t)memory < SIZE; }
static int recognised(const void *pointer) { return on_device(pointer) && !device_hidden; }

void *device_contents(const void *pointer) {
  return on_device(pointer) ? contents + ((const char *)pointer - memory) : (void *)pointer;
}

static int copy(void *to, const void *from, size_t bytes, int to_device) {
  if (device_broken || on_device(to) != to_device || on_device(from) == to_device) return 700;
  if (bytes > device_largest_copy) device_largest_copy = bytes;
  memcpy(device_contents(to), device_contents(from), bytes);
  return 0;
}

int cuPointerGetAttributes(unsigned count, int *wanted, void **answers, void *pointer) {
  for (unsigned at = 0; at < count && recognised(pointer); at++) {
    if (wanted[at] == 1) *(intptr_t *)answers[at] = CONTEXT;
    else *(int *)answers[at] = wanted[at] == 2 ? 2 : 0;
  }
  return 0;
}
int cuDevicePrimaryCtxRetain(intptr_t *context, int device) { return *context = CONTEXT, device; }
int cuCtxSetCurrent(intptr_t context) { return current = context, 0; }
/* Pinning the same pages twice would waste time in each checkpoint. */
static void *pinned[64];
static int is_pinned(const void *pages) {
  for (int at = 0; at < 64; at++)
    if (pinned[at] == pages) return 1;
  return 0;
}
int cuMemHostRegister_v2(void *pages, size_t bytes, unsigned flags) {
  static int count;
  if (current != CONTEXT || is_pinned(pages) || count == 64 || ((uintptr_t)pages | bytes) % 4096) abort();
  return pinned[count++] = pages, 0;
}
int cuMemcpyDtoH_v2(void *to, void *from, size_t bytes) {
  if (is_pinned(to)) device_bytes_to_pinned += bytes;
  return current != CONTEXT ? 201 : copy(to, from, bytes, 0);
}
int cuMemcpyHtoD_v2(void *to, void *from, size_t bytes) { return current != CONTEXT ? 201 : copy(to, from, bytes, 1); }

/* ROCm 5 fails on an ordinary pointer, and numbers the types otherwise. */
int hipRuntimeGetVersion(int *version) { return *version = getenv("ROCM_5") ? 50700000 : 60200000, 0; }
int hipPointerGetAttributes(int *attributes, void *pointer) {
  if (getenv("ROCM_5")) return attributes[0] = 1, !recognised(pointer);
  return attributes[0] = recognised(pointer) ? 2 : 1, 0;
}
int hipMemcpy(void *to, void *from, size_t bytes, int kind) { return copy(to, from, bytes, kind == 1); }

/* Level Zero aborts where ze_api.h leaves the outcome undefined.
 *
 * With OWN_CONTEXT, the program has allocated in a context of its own. With NO_DEFAULT too, the driver has no default
 * context, and recognises its memory through any. With NOT_STARTED, the program has only loaded the runtime.
 */
enum { DRIVER = 1, DEVICE = 2, PROGRAM_CONTEXT = 0xC1, CREATED_CONTEXT = 0xC2 };
struct description {
  uint32_t type;
  void *next;
  uint32_t fields[5];
};

void *device_context(void) { return (void *)(intptr_t)(getenv("OWN_CONTEXT") ? PROGRAM_CONTEXT : CONTEXT); }

int zelLoaderGetVersions(size_t *count, void *versions) { return *count = !getenv("NOT_STARTED"), 0; }
int zeInitDrivers(uint32_t *count, intptr_t *drivers, struct description *wanted) {
  if (getenv("NOT_STARTED")) abort();
  return *count = 1, drivers[0] = DRIVER, wanted->type != 0x20021 || wanted->fields[0] != 1;
}
/* The program has called zeInitDrivers. */
int zeDriverGet(uint32_t *count, intptr_t *drivers) { abort(); }
intptr_t zeDriverGetDefaultContext(intptr_t driver) { return driver == DRIVER && !getenv("NO_DEFAULT") ? CONTEXT : 0; }
int zeContextCreate(intptr_t driver, struct description *asked, intptr_t *context) {
  return *context = CREATED_CONTEXT, driver != DRIVER || asked->type != 0xd;
}
int zeMemGetAllocProperties(void *context, void *pointer, struct description *found, intptr_t *device) {
  if (on_device(pointer) && (context == device_context() || getenv("NO_DEFAULT"))) found->fields[0] = 2, *device = DEVICE;
  return found->type != 0x17;
}
/* A list is known by its context. */
int zeCommandListCreateImmediate(void *context, intptr_t device, struct description *queue, void **list) {
  return *list = context, device != DEVICE || queue->type != 0xe || queue->fields[3] != 1;
}
int zeCommandListAppendMemoryCopy(void *list, void *to, void *from, size_t bytes) {
  if (list != device_context()) abort();
  return copy(to, from, bytes, on_device(to));
}
int zeCommandListDestroy(void *list) { return list != device_context(); }
