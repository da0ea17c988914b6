#ifndef OPCLOCK_OPS_TD
#define OPCLOCK_OPS_TD

include "opclock/Dialect/Opclock/Dialect.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Opclock_Op<string mnemonic, list<Trait> traits = []>
    : Op<Opclock_Dialect, mnemonic, traits>;

// Reading and writing all memory keeps an op from being merged, dropped or
// moved past another effect.
class Opclock_OrderedOp<string mnemonic, list<Trait> traits = []>
    : Opclock_Op<mnemonic, traits # [MemoryEffects<[MemRead, MemWrite]>]>;

def Opclock_Counter : AnyTypeOf<[I32, I64]>;


def Opclock_ScopeOp : Opclock_Op<"scope", [
    NoRegionArguments, SingleBlockImplicitTerminator<"YieldOp">,
    DeclareOpInterfaceMethods<RegionBranchOpInterface>]> {
  let summary = "A named part of a kernel whose cycles are counted";
  let description = [{
    Runs its body once, and gives what the body yields. Scopes nest, and may
    stand in any control flow of a kernel or of a function that it calls.

    ```mlir
    %y = opclock.scope "exp" kind "compute" -> f32 {
      %e = math.exp %x : f32
      opclock.yield %e : f32
    }
    ```
  }];
  let arguments = (ins StrAttr:$name, DefaultValuedStrAttr<StrAttr, "user">:$kind);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $name (`kind` $kind^)? (`->` type($results)^)? $region attr-dict
  }];
  let hasVerifier = 1;
}

def Opclock_YieldOp : Opclock_Op<"yield", [
    Pure, ReturnLike, Terminator, HasParent<"ScopeOp">]> {
  let summary = "Ends a scope";
  let description = [{ Its operands become the results of the scope. }];
  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins), [{ /* nothing to yield */ }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Opclock_BufferOp : Opclock_Op<"buffer", [
    DeclareOpInterfaceMethods<SymbolUserOpInterface>,
    MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "The profile buffer of a kernel, on the host";
  let description = [{
    Stands at a launch site for the device memory that the runtime keeps for
    `kernel`. All launches of a kernel add to the same buffer. Its type is that of
    the kernel's last argument.
  }];
  let arguments = (ins SymbolRefAttr:$kernel);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$kernel attr-dict `:` type($result)";
}

def Opclock_ReadClockOp : Opclock_OrderedOp<"read_clock"> {
  let summary = "Reads the SM's cycle counter";
  let description = [{ The `i32` form gives the low half of the `i64` form. }];
  let results = (outs Opclock_Counter:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Opclock_GlobalTimeOp : Opclock_OrderedOp<"global_time"> {
  let summary = "Reads the timer that all SMs share";
  let description = [{ In nanoseconds; it advances in coarse steps. }];
  let results = (outs I64:$result);
  let assemblyFormat = "attr-dict";
}

def Opclock_PinOp : Opclock_OrderedOp<"pin", [AllTypesMatch<["value", "result"]>]> {
  let summary = "Keeps a value's work on one side of a clock read";
  let description = [{
    Gives its operand, and costs no instruction. An optimiser must compute the
    operand before this point, and the result's users after it. The type is an
    integer or float of 16, 32 or 64 bits, or a fixed 1-D vector of them, which
    a back end pins element by element.
  }];
  let arguments = (ins AnyType:$value);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$value attr-dict `:` type($value)";
  let extraClassDeclaration = [{ static bool accepts(::mlir::Type type); }];
  let hasVerifier = 1;
}

def Opclock_SettleOp : Opclock_OrderedOp<"settle"> {
  let summary = "Waits until a value has arrived";
  let description = [{
    A warp waits for a load at its first use, not at the load. This op is such
    a use, in a form that the assembler can't move below a clock read.
  }];
  let arguments = (ins I32:$value);
  let assemblyFormat = "$value attr-dict";
}

def Opclock_SettleBarrierOp : Opclock_OrderedOp<"settle_barrier"> {
  let summary = "Waits until the preceding barrier has opened";
  let description = [{
    A barrier holds back a warp's next memory access, but maybe not its next
    clock read. This op settles a load from shared memory.
  }];
  let assemblyFormat = "attr-dict";
}

def Opclock_SmIdOp : Opclock_OrderedOp<"sm_id"> {
  let summary = "The SM that runs this warp";
  let description = [{ Ids need not be contiguous. }];
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}

def Opclock_WarpSlotOp : Opclock_OrderedOp<"warp_slot"> {
  let summary = "This warp's place in its SM";
  let description = [{ No other warp that is resident on the SM has the same. }];
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}

def Opclock_FirstLaneOp : Opclock_OrderedOp<"first_lane"> {
  let summary = "Picks one of the lanes that run this op together";
  let description = [{ True in the lowest active lane alone. }];
  let results = (outs I1:$result);
  let assemblyFormat = "attr-dict";
}

def Opclock_JoinWarpOp : Opclock_OrderedOp<"join_warp"> {
  let summary = "Waits for the warp's other lanes, and counts them";
  let description = [{ The count is below the warp size in a partial warp. }];
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}

def Opclock_WarpSumOp : Opclock_OrderedOp<"warp_sum"> {
  let summary = "Adds a value over the warp's lanes";
  let description = [{ Every lane gets the sum. The warp may be partial. }];
  let arguments = (ins I32:$value);
  let results = (outs I32:$result);
  let assemblyFormat = "$value attr-dict";
}

def Opclock_RelaxedAddOp : Opclock_Op<"relaxed_add"> {
  let summary = "Adds to a word of global memory, atomically";
  let description = [{
    It orders no other access, so it needs no fence, and the warp doesn't wait
    for it.
  }];
  let arguments = (ins I64:$value,
                       Arg<MemRefRankOf<[I64], [1]>, "", [MemRead, MemWrite]>:$buffer,
                       Index:$index);
  let assemblyFormat = "$value `,` $buffer `[` $index `]` attr-dict `:` type($buffer)";
}

def Opclock_FetchAddOp : Opclock_Op<"fetch_add"> {
  let summary = "Adds to a word of global memory, and gives its old value";
  let description = [{ As `relaxed_add`, but a use of the result waits for it. }];
  let arguments = (ins I64:$value,
                       Arg<MemRefRankOf<[I64], [1]>, "", [MemRead, MemWrite]>:$buffer,
                       Index:$index);
  let results = (outs I64:$result);
  let assemblyFormat = "$value `,` $buffer `[` $index `]` attr-dict `:` type($buffer)";
}

def Opclock_LogOp : Opclock_Op<"log"> {
  let summary = "Stores a pair of words in a log, if it has room";
  let description = [{
    If `slot` is below `limit`, both unsigned, stores the pair in global memory
    at `index + 2 * slot`, which must be aligned to 16 bytes. It doesn't branch,
    so the lanes of a warp stay together.
  }];
  let arguments = (ins I64:$first, I64:$second,
                       Arg<MemRefRankOf<[I64], [1]>, "", [MemRead, MemWrite]>:$buffer,
                       Index:$index, I32:$slot, I32:$limit);
  let assemblyFormat = [{
    $first `,` $second `,` $buffer `[` $index `]` `slot` $slot `below` $limit
    attr-dict `:` type($buffer)
  }];
}

#endif
