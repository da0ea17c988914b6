// A user's text stays text: it starts no line, ends no comment and colours no terminal.
// DEFINE: %{check} = FileCheck %s --implicit-check-not='{{^#error}}' --check-prefix

// RUN: fuserc %s --verify --profile-out %t.json > %t.table
// RUN: %{check}=TABLE < %t.table
// TABLE: Profile of a"b\n#error */ \ é\x1b[31m on Simulated
// TABLE: exp {{.*}}q"\n#error é\x1b[31m\:3:1

// A backslash at the end of a comment would swallow the next line.
// RUN: fuserc %s --emit=cuda --kernel-profile > %t.cu
// RUN: %{check}=CUDA < %t.cu
// CUDA: __global__ void {{.*}} {{[A-Za-z][A-Za-z0-9_]*}}_kernel0(
// CUDA: // exp {{.*}}#error{{.*}}:3:1{{$}}
// CUDA: expf

// RUN: cat %t.table %t.cu | tr -d '\033' > %t.clean && cat %t.table %t.cu | cmp - %t.clean

// JSON keeps the text exactly.
// RUN: %python -c "import json; print(ascii(json.load(open(0, 'rb'))))" < %t.json | %{check}=JSON
// JSON: 'name': 'a"b\n#error */ \\ \xe9\x1b[31m'
// JSON: 'location': '*/q"\n#error \xe9\x1b[31m\\:3:1'

func.func @"a\"b\n#error */ \\ é\1B[31m"(%x: tensor<8xf32>) -> tensor<8xf32> {
  %y = math.exp %x : tensor<8xf32> loc("*/q\"\n#error é\1B[31m\\":3:1)
  return %y : tensor<8xf32>
}
