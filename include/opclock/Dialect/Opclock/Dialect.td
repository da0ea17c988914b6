#ifndef OPCLOCK_DIALECT_TD
#define OPCLOCK_DIALECT_TD

include "mlir/IR/OpBase.td"

def Opclock_Dialect : Dialect {
  let name = "opclock";
  let cppNamespace = "::opclock";
  let summary = "Cycle counters round the ops of a GPU kernel";
  let description = [{
    `opclock.scope` says what to time. The other ops are the primitives from
    which `opclock-instrument` builds probes; they are all that a back end has
    to lower.

    A generator that doesn't link this dialect can mark ops with attributes
    instead, which `opclock-select` turns into scopes:

    | Attribute | Meaning |
    |---|---|
    | `opclock.scope = "name"` | time this op, with the ops next to it that have the same mark |
    | `opclock.kind = "load"` | the scope's kind; `user` by default |
    | `opclock.group = 3` | keeps neighbours of one name apart |
  }];
  let hasOperationAttrVerify = 1;
}

#endif
