/* The API as a C99 program uses it. */
#include "opclock/opclock.h"

OpclockStatus tableFromC(char **table) {
  const OpclockScope scopes[] = {{"never entered", -1, NULL, 0, NULL}};
  const OpclockExtent one = {1, 1, 1};
  OpclockSession *session;
  OpclockKernel *kernel = NULL;
  OpclockStatus status = opclockSessionCreate("c", "sim", &session);
  if (status == OPCLOCK_OK)
    status = opclockKernelFromScopes(session, "idle", scopes, 1, &kernel);
  if (status == OPCLOCK_OK)
    status = opclockKernelCollect(kernel, NULL, one, one);
  if (status == OPCLOCK_OK)
    status = opclockSessionTable(session, table);
  opclockSessionDestroy(session);
  return status;
}
