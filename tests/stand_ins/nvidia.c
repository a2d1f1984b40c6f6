/* A stand-in for libcuda and libnvidia-ml with two cards, enough for the real
 * condor_gpu_discovery and pynvml. It opens /dev/nvidia*, so that permissions count, and takes
 * its faults from files in /run/gpu. A fault of one card is the second card's. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CARDS = 2, INSTANCE = 100 };
typedef long Card; /* 1 and 2; INSTANCE + n for the second card's MIG instances */

static int has(const char *fault) {
    char path[64];
    snprintf(path, sizeof path, "/run/gpu/%s", fault);
    return access(path, F_OK) == 0;
}

static int card_has(Card card, const char *fault) { return card == 2 && has(fault); }

static int open_error(const char *path) {
    int fd = open(path, O_RDWR);
    return fd < 0 ? errno : close(fd);
}

static int can_open(Card card) { return !open_error(card == 1 ? "/dev/nvidia0" : "/dev/nvidia1"); }

static void enter_driver(void) {
    while (has("hang")) sleep(1);
    if (has("crash")) raise(SIGSEGV);
}

/* CUDA */

static Card visible[CARDS];
static int visible_count;

int cuInit(unsigned flags) {
    enter_driver();
    if (has("mismatch")) return 803;
    if (has("fabric")) return 802;
    if (open_error("/dev/nvidiactl")) return 100;
    if (geteuid() == 0) close(open("/dev/nvidia-uvm", O_CREAT | O_RDWR, 0666));
    if (geteuid() == 0) chmod("/dev/nvidia-uvm", 0666);
    if (open_error("/dev/nvidia-uvm")) return 999;
    visible_count = 0;
    for (Card card = 1; card <= CARDS; card++)
        if (can_open(card) && !card_has(card, "lost")) visible[visible_count++] = card;
    return visible_count ? 0 : 100;
}
int cuDeviceGetCount(int *count) { *count = visible_count; return 0; }
int cuDeviceGet(int *device, int index) { *device = visible[index]; return 0; }
int cuDeviceGetUuid(unsigned char *uuid, int card) { memset(uuid, 0x11 * card, 16); return 0; }
int cuDeviceGetName(char *name, int size, int card) { strcpy(name, "Stand-in"); return 0; }
int cuDeviceGetPCIBusId(char *id, int size, int card) { sprintf(id, "0000:0%d:00.0", card); return 0; }
int cuDeviceComputeCapability(int *major, int *minor, int card) { *major = 9; *minor = 0; return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int card) { *bytes = 1UL << 33; return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int card) { *value = 1; return 0; }
int cuDriverGetVersion(int *version) { *version = 12040; return 0; }
int cuCtxDestroy_v2(void *context) { return 0; }
int cuCtxCreate_v2(void **context, unsigned flags, int card) {
    char path[64];
    snprintf(path, sizeof path, "/run/gpu/context-on-%d", card);
    close(open(path, O_CREAT | O_RDWR, 0666));
    return card_has(card, "no-context") ? 999 : 0;
}

/* NVML */

const char *nvmlErrorString(int code) { return "stand-in error"; }
int nvmlInit_v2(void) {
    enter_driver();
    if (has("mismatch")) return 18;
    int error = open_error("/dev/nvidiactl");
    return error == EACCES ? 4 : error ? 9 : 0;
}
int nvmlInitWithFlags(unsigned flags) { return nvmlInit_v2(); }
int nvmlShutdown(void) { return 0; }
int nvmlSystemGetDriverVersion(char *version, unsigned size) { strcpy(version, "550.54"); return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = CARDS; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Card *card) {
    *card = index + 1;
    return card_has(*card, "lost") ? 15 : can_open(*card) ? 0 : 4;
}
int nvmlDeviceGetHandleByUUID(const char *uuid, Card *card) { *card = uuid[4] - '0'; return 0; }
int nvmlDeviceGetUUID(Card card, char *uuid, unsigned size) {
    strcpy(uuid, card >= INSTANCE ? "MIG-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
                                  : "GPU-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx");
    for (; *uuid; uuid++)
        if (*uuid == 'x') *uuid = card >= INSTANCE ? 'a' + card - INSTANCE : '0' + card;
    return 0;
}
int nvmlDeviceGetPciInfo_v3(Card card, char *info) {
    sprintf(info, "0000:0%ld:00.0", card % INSTANCE);
    sprintf(info + 36, "00000000:0%ld:00.0", card % INSTANCE);
    return 0;
}
int nvmlDeviceGetName(Card card, char *name, unsigned size) { strcpy(name, "Stand-in"); return 0; }
int nvmlDeviceGetMemoryInfo(Card card, unsigned long long *memory) { *memory = 1UL << 33; return 0; }
int nvmlDeviceGetMaxClockInfo(Card card, int kind, unsigned *clock) { return 3; }
int nvmlDeviceGetEccMode(Card card, int *now, int *next) { *now = *next = 1; return 0; }
int nvmlDeviceGetMaxMigDeviceCount(Card card, unsigned *count) {
    *count = card_has(card, "mig") ? 2 : 0;
    return 0;
}
int nvmlDeviceGetMigDeviceHandleByIndex(Card card, unsigned index, Card *instance) {
    *instance = INSTANCE + index;
    return 0;
}
int nvmlDeviceGetTotalEccErrors(Card card, int uncorrected, int lifetime, unsigned long long *n) {
    *n = lifetime || !uncorrected ? 5000 : card_has(card, "ecc") * 3;
    return 0;
}
int nvmlDeviceGetRemappedRows(Card card, unsigned *corrected, unsigned *rows, unsigned *pending,
                              unsigned *failed) {
    *corrected = *rows = 2;
    *pending = card_has(card, "remap-pending");
    *failed = card_has(card, "remap-failed");
    return 0;
}
int nvmlDeviceGetCurrentClocksThrottleReasons(Card card, unsigned long long *reasons) {
    static int samples;
    int blip = card_has(card, "blip") && samples++ == 0;
    *reasons = 0x1 | 0x4 | (card_has(card, "hot") ? 0x48 : blip ? 0x8 : 0);
    return 0;
}
int nvmlDeviceGetComputeMode(Card card, int *mode) { *mode = card_has(card, "exclusive") * 3; return 0; }
