/* A stand-in for libcuda and libnvidia-ml, enough for the real condor_gpu_discovery and pynvml.
 *
 * nvidia.py sets CARDS, and the profile: which readings this kind of card and driver has. It opens
 * /dev/nvidia*, so that permissions count. Its faults are files in /run/gpu: `ecc.3` is a fault of
 * the third card, and plain `ecc` of the second. Some hold a number. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BAD_ARGUMENT = 2, UNSUPPORTED, NO_PERMISSION, NOT_FOUND = 6, TOO_SMALL, NOT_LOADED = 9 };
enum { LOST = 15, RESET_REQUIRED, MISMATCH = 18, STUB = 34, UNKNOWN = 999 };
enum { INSTANCE = 100 };
#define HELPER "/usr/bin/nvidia-modprobe"
typedef long Card; /* from 1; its MIG instances are INSTANCE + card, 2 * INSTANCE + card */

static FILE *fault_file(Card card, const char *fault) {
    char path[64];
    snprintf(path, sizeof path, "/run/gpu/%s.%ld", fault, card);
    FILE *file = fopen(path, "r");
    *strrchr(path, '.') = 0;
    return file || card != 2 ? file : fopen(path, "r");
}
/* The number in the file; 1 if it is empty, and 0 if there is none. */
static int card_has(Card card, const char *fault) {
    FILE *file = fault_file(card, fault);
    int number = !!file;
    if (file && fscanf(file, "%d", &number) != 1) number = 1;
    if (file) fclose(file);
    return number;
}
static int has(const char *fault) { return card_has(2, fault); }
static int open_error(const char *path) {
    int fd = open(path, O_RDWR);
    return fd < 0 ? errno : close(fd);
}
static int can_open(Card card) {
    char path[64];
    snprintf(path, sizeof path, "/dev/nvidia%ld", card - 1);
    return !open_error(path);
}
static int is_persistent(void) { return PERSISTENT && !has("asleep"); }
static int is_in_mig_mode(Card card) {
    return HAS_MIG && card < INSTANCE && (card_has(card, "mig") || card_has(card, "mig-empty"));
}
static int is_gone(Card card) { return card_has(card, "lost") || card_has(card, "mute"); }
static void enter_driver(void) {
    static int is_awake;
    while (has("hang")) sleep(1);
    if (has("crash")) raise(SIGSEGV);
    /* As the real libraries do: they set the machine up, as root or through a setuid helper. */
    if (!is_awake && !access(HELPER, X_OK) && system(HELPER)) errno = 0;
    if (!is_awake++) sleep(has("asleep"));
}

/* CUDA */
static Card visible[CARDS];
static int visible_count;

int cuInit(unsigned flags) {
    enter_driver();
    if (has("mismatch")) return 803;
    if (has("cuda-error")) return has("cuda-error");
    if (has("fabric")) return 802;
    if (open_error("/dev/nvidiactl")) return 100;
    if (geteuid() == 0) close(open("/dev/nvidia-uvm", O_CREAT | O_RDWR, 0666));
    if (geteuid() == 0) chmod("/dev/nvidia-uvm", 0666);
    if (open_error("/dev/nvidia-uvm")) return UNKNOWN;
    visible_count = 0;
    for (Card card = 1; card <= CARDS; card++)
        if (can_open(card) && !is_gone(card) && !card_has(card, "mig-empty"))
            visible[visible_count++] = card;
    return visible_count ? 0 : 100;
}
int cuGetErrorString(int code, const char **words) {
    if (code == STUB) return STUB;
    *words = "stand-in error";
    return 0;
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
    return card_has(card, "no-context") ? UNKNOWN : 0;
}

/* NVML. A card that needs a reset still says who it is, and refuses every reading. */
#define READING(is_supported) \
    if (card_has(card, "reset")) return RESET_REQUIRED; \
    if (!(is_supported)) return UNSUPPORTED

const char *nvmlErrorString(int code) { return "stand-in error"; }
int nvmlInit_v2(void) {
    enter_driver();
    if (has("mismatch")) return MISMATCH;
    if (has("nvml-error")) return has("nvml-error");
    int error = open_error("/dev/nvidiactl");
    return error == EACCES ? NO_PERMISSION : error ? NOT_LOADED : 0;
}
int nvmlInitWithFlags(unsigned flags) { return nvmlInit_v2(); }
int nvmlShutdown(void) { return 0; }
int nvmlSystemGetDriverVersion(char *version, unsigned size) {
    sprintf(version, "%d.54", DRIVER);
    return 0;
}
/* Driver 580 leaves out a card whose file cannot be opened. NVML's manual has it refused instead. */
static int is_listed(Card card) { return DRIVER < 535 || can_open(card); }
int nvmlDeviceGetCount_v2(unsigned *count) {
    *count = 0;
    for (Card card = 1; card <= CARDS; card++) *count += is_listed(card);
    return 0;
}
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Card *card) {
    for (*card = 1; *card <= CARDS && (!is_listed(*card) || index--);) ++*card;
    if (*card > CARDS) return BAD_ARGUMENT;
    if (is_gone(*card)) return card_has(*card, "lost") ? LOST : UNKNOWN;
    return can_open(*card) ? 0 : NO_PERMISSION;
}
int nvmlDeviceGetHandleByUUID(const char *uuid, Card *card) {
    *card = uuid[0] == 'M' ? (uuid[4] - 'a' + 1) * INSTANCE + uuid[5] - '0' : uuid[4] - '0';
    return 0;
}
int nvmlDeviceGetUUID(Card card, char *uuid, unsigned size) {
    strcpy(uuid, "GPU-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx");
    for (char *digit = uuid; *digit; digit++)
        if (*digit == 'x') *digit = '0' + card % INSTANCE;
    if (card > INSTANCE) memcpy(uuid, "MIG", 3), uuid[4] = 'a' + card / INSTANCE - 1;
    return 0;
}
int nvmlDeviceGetPciInfo_v3(Card card, char *info) {
    sprintf(info, "0000:0%ld:00.0", card % INSTANCE);
    sprintf(info + 36, "00000000:0%ld:00.0", card % INSTANCE);
    return 0;
}
int nvmlDeviceGetName(Card card, char *name, unsigned size) { strcpy(name, "Stand-in"); return 0; }
int nvmlDeviceGetMemoryInfo(Card card, unsigned long long *memory) { *memory = 1UL << 33; return 0; }
int nvmlDeviceGetMaxClockInfo(Card card, int kind, unsigned *clock) { return UNSUPPORTED; }
int nvmlDeviceGetPersistenceMode(Card card, int *mode) { *mode = is_persistent(); return 0; }
int nvmlDeviceGetComputeMode(Card card, int *mode) {
    READING(1);
    *mode = card_has(card, "prohibited") ? 2 : card_has(card, "exclusive") ? 3 : 0;
    return 0;
}
int nvmlDeviceGetComputeRunningProcesses_v3(Card card, unsigned *count, unsigned *processes) {
    READING(1);
    if (is_in_mig_mode(card) && geteuid()) return NO_PERMISSION;
    unsigned room = *count, pid = card_has(card, "held-by");
    *count = !!pid;
    if (*count > room) return TOO_SMALL;
    if (pid) *processes = pid;
    return 0;
}
int nvmlDeviceGetCurrentClocksThrottleReasons(Card card, unsigned long long *reasons) {
    static int samples;
    READING(1);
    int blip = card_has(card, "blip") && samples++ == 0;
    *reasons = 0x1 | 0x4 | card_has(card, "hot") * 0x48 | card_has(card, "warm") * 0x20 | blip * 0x8;
    return 0;
}

int nvmlDeviceGetMigMode(Card card, unsigned *now, unsigned *next) {
    *now = *next = is_in_mig_mode(card);
    return HAS_MIG ? 0 : UNSUPPORTED;
}
int nvmlDeviceGetMaxMigDeviceCount(Card card, unsigned *count) {
    *count = is_in_mig_mode(card) ? 7 : 0;
    return 0;
}
int nvmlDeviceGetMigDeviceHandleByIndex(Card card, unsigned index, Card *instance) {
    *instance = (index + 1) * INSTANCE + card;
    return index < 2 && !card_has(card, "mig-empty") ? 0 : NOT_FOUND;
}

int nvmlDeviceGetEccMode(Card card, int *now, int *next) {
    *now = *next = 1;
    return HAS_ECC ? 0 : UNSUPPORTED;
}
int nvmlDeviceGetTotalEccErrors(Card card, int uncorrected, int lifetime, unsigned long long *n) {
    READING(HAS_ECC);
    *n = lifetime || !uncorrected ? 5000 : card_has(card, "ecc") * 3;
    return 0;
}
int nvmlDeviceGetRemappedRows(Card card, unsigned *corrected, unsigned *rows, unsigned *pending,
                              unsigned *failed) {
    READING(REMAPS && !card_has(card, "mig"));
    *corrected = *rows = 2;
    *pending = card_has(card, "remap-pending");
    *failed = card_has(card, "remap-failed");
    return 0;
}
int nvmlDeviceGetRetiredPages(Card card, int cause, unsigned *count, unsigned long long *pages) {
    READING(HAS_ECC && !REMAPS);
    *count = 0;
    return 0;
}
int nvmlDeviceGetRetiredPagesPendingStatus(Card card, int *pending) {
    READING(HAS_ECC && !REMAPS);
    *pending = card_has(card, "remap-pending");
    return 0;
}
int nvmlDeviceGetGpuFabricInfo(Card card, unsigned *info) {
    READING(HAS_FABRIC);
    info[4] = card_has(card, "fabric-status");
    info[6] = has("fabric") ? 2 : 3; /* in progress, or completed */
    return 0;
}

/* Each field has its own status. A newer driver has 230 in place of 226. */
struct Field { unsigned id, scope; long long time, latency; int type, status; long long value; };
int nvmlDeviceGetFieldValues(Card card, int count, struct Field *fields) {
    for (struct Field *field = fields; field < fields + count; field++) {
        int is_known = field->id == (DRIVER >= 570 ? 230 : 226) && DRIVER >= 535;
        field->status = is_known ? 0 : BAD_ARGUMENT;
        field->value = card_has(card, "recovery");
    }
    return 0;
}

/* An older library lacks these functions altogether. */
#if DRIVER >= 550
int nvmlDeviceGetSramEccErrorStatus(Card card, unsigned *status) {
    READING(HAS_ECC && REMAPS);
    status[24] = card_has(card, "sram");
    return 0;
}
#endif
#if DRIVER >= 580
int nvmlDeviceGetUnrepairableMemoryFlag_v1(Card card, unsigned *status) {
    READING(HAS_FABRIC);
    status[1] = card_has(card, "unrepairable");
    return 0;
}
#endif
