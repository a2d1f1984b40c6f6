/* Preloaded into bindfs: while /run/cut-off holds an errno, each open of a file gives it. Folders
   still list, as on a Lustre or Ceph client that its server has evicted. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int fault_for(const char *path) {
    char text[16] = "";
    int file = open("/run/cut-off", O_RDONLY);
    if (file < 0)
        return strstr(path, "damaged") ? EIO : 0;
    read(file, text, sizeof text - 1);
    close(file);
    return atoi(text);
}

/* What Debian's hardened build calls for an open with no mode. */
int __open64_2(const char *path, int flags) {
    int fault = path[0] == '/' ? 0 : fault_for(path);
    if (!fault)
        return open(path, flags, 0);
    errno = fault;
    return -1;
}
