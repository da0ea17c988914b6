// The source of v1.bundle and v1-profile.json. They stand for files that users have kept, so
// they are never made again: a new version of a format adds files of its own.
func.func @doubled_sum(%x: tensor<2x64xi32>) -> tensor<2xi32> {
  %twice = arith.addi %x, %x : tensor<2x64xi32>
  %zero = arith.constant dense<0> : tensor<2xi32>
  %sum = linalg.reduce { arith.addi } ins(%twice : tensor<2x64xi32>) outs(%zero : tensor<2xi32>)
      dimensions = [1]
  return %sum : tensor<2xi32>
}
