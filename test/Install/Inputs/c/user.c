/* Prints the empty profile of the kernel whose manifest is named. */
#include "opclock/opclock.h"

#include <stdio.h>

int main(int argc, char **argv) {
  const OpclockExtent one = {1, 1, 1};
  OpclockSession *session;
  OpclockKernel *kernel;
  char *json;
  if (opclockSessionCreate("user", "sim", &session) ||
      opclockKernelFromManifestFile(session, argv[1], &kernel) ||
      opclockKernelCollect(kernel, NULL, one, one) ||
      opclockSessionJson(session, &json)) {
    fprintf(stderr, "%s\n", opclockLastError());
    return 1;
  }
  puts(json);
  opclockFree(json);
  opclockSessionDestroy(session);
  return 0;
}
