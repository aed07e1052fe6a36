// What the generator knows of PyTorch's operators, in the notation of phrases.h.
#include <map>
#include "dialects/aten/recipes/arguments.h"

namespace passproof::aten {
namespace {

/// The arguments of the operators whose tensors have to fit one another, by operator or by its packet.
const std::map<std::string_view, std::string_view>& written_arguments() {
  constexpr std::string_view kArithmetic = "_, {~|~|#}";
  constexpr std::string_view kSeries = "f<n,c,w+1>";
  constexpr std::string_view kImage = "f<n,c,h,w>";
  constexpr std::string_view kVolume = "f<n,c,2,h,w>";
  constexpr std::string_view kResized = "f<n,c,h+1,w+1>, {[a,b+1], scale_factors=None|None}";
  constexpr std::string_view kStatistics =
      "f<n,c{|,h|,h,w|,h,w}>, {!<c>|!<c>|None}, {!<c>|!<c>|None}, !<c>, +<c>";
  constexpr std::string_view kScatter = "<a,b>, dim={1|-1}, index=^b<a,{1|1|c}>, src=<a,5>";
  static const std::map<std::string_view, std::string_view> arguments{
      {"add.Tensor", kArithmetic},
      {"sub.Tensor", kArithmetic},
      {"mul.Tensor", kArithmetic},
      {"div.Tensor", kArithmetic},
      {"div.Tensor_mode", kArithmetic},
      {"pow.Tensor_Scalar", "_, {2|2|1|3|0.5|-1|0|1.0|2.0|-0.5|#}"},
      {"pow.Scalar", "{2|0.5|1|2.0}, _"},
      {"where.self", "self=x=_, condition=?~x, other=~x"},
      {"where.ScalarOther", "self=x=_, condition=?~x"},
      {"where.ScalarSelf", "other=x=_, condition=?~x"},
      {"where.Scalar", "?<a,b>"},
      {"hardtanh", "_, {-1|0|0|-2.0}, {1|6|0.5|6.0}"},
      {"lerp", "x=f_, =x"},
      {"mm", "<a,b>, {|!}<b,c>"},
      {"bmm", "<n,a,b>, <n,b,c>"},
      {"matmul", "<..,b>, {<b,c>|!<b,c>|<b>|<1,b,c>}"},
      {"mv", "<a,b>, <b>"},
      {"dot", "<a>, <a>"},
      {"outer", "<a>, <b>"},
      {"addmm", "mat1=<a,b>, mat2={|!}<b,c>, self={|!}{<c>|<c>|<a,c>|<a,1>|<1>}"},
      {"addmv", "mat=<a,b>, vec=<b>, self={<a>|<1>}"},
      {"baddbmm", "batch1=<n,a,b>, batch2=<n,b,c>, self={<c>|<n,a,c>}"},
      {"linear", "f<..,b>, !<c,b>, {!<c>|!<c>|None}"},
      {"conv1d", "f<n,c,w>, {!<o,c,k>, {!<o>|None}, groups=1|!<c,1,k>, {!<c>|None}, groups=c}"},
      {"conv2d",
       "f<n,c,h,w>, {!<o,c,{1|2|3},{1|2}>, {!<o>|None}, groups=1|!<2*o,c//2,{1|2},2>, {!<2*o>|None}, "
       "groups=2|!<c,1,2,2>, !<c>, groups=c}"},
      {"conv_transpose2d",
       "f<n,c,h,w>, {!<c,{o|c},2,{1|2}>, None, groups={1|1|2|c}|!<c,c,2,2>, !<c>, groups=1|!<c,o,1,2>, "
       "!<2*o>, groups=2}"},
      {"convolution",
       "f<n,c,h,w>, !<c,{c|c|c//2|1},{1|2},2>, {!<c>|None}, groups={1|1|2|c}, output_padding=[0,0]"},
      {"max_pool2d", kImage},
      {"max_pool2d_with_indices", kImage},
      {"avg_pool2d", kImage},
      {"adaptive_avg_pool2d", kImage},
      {"upsample_nearest2d", "f<n,c,h,w>, [a+1,b+2], None"},
      {"upsample_nearest1d", "f<n,c,w>, [a+1], None"},
      {"upsample_linear1d", "f<n,c,w>, [a], scale_factors=None"},
      {"upsample_bilinear2d", kResized},
      {"upsample_bicubic2d", kResized},
      {"_upsample_bilinear2d_aa", kResized},
      {"_upsample_bicubic2d_aa", kResized},
      {"max_pool1d", kSeries},
      {"max_pool1d_with_indices", kSeries},
      {"avg_pool1d", kSeries},
      {"adaptive_avg_pool1d", kSeries},
      {"max_pool3d", kVolume},
      {"max_pool3d_with_indices", kVolume},
      {"avg_pool3d", kVolume},
      {"adaptive_avg_pool3d", kVolume},
      {"conv_transpose1d", "f<n,c,w>, !<c,o,2>, {!<o>|None}, groups=1"},
      {"conv2d.padding", "f<n,c,h+2,w+2>, !<o,c,{1|2|3},2>, {!<o>|None}, groups=1"},
      {"reflection_pad1d", "f<n,c,w+2>, {[1,2]|[0,1]}"},
      {"replication_pad1d", "f<n,c,w>, {[1,2]|[0,1]}"},
      {"reflection_pad2d", "f<n,c,h+2,w+2>, {[1,2,0,1]|[0,1,1,0]}"},
      {"replication_pad2d", "f<n,c,h,w>, {[1,2,0,1]|[0,1,1,0]}"},
      {"grid_sampler", "f<n,c,h,w>, <n,a,b,2>, {0|1}, {0|1|2}"},
      {"instance_norm", "f<n,c,h+1>, {!<c>|None}, {!<c>|None}, None, None, 1"},
      {"masked_scatter", "<a,b>, {?<a,b>|?<b>}, <a,b>"},
      {"_weight_norm", "f<a,b,c>, {<a,1,1>, 0|<1,1,c>, 2}"},
      {"meshgrid", "[<a>, <b>]"},
      {"pixel_unshuffle", "<n,c,2*h,2*w>, 2"},
      {"pixel_shuffle", "<n,4,h,w>, 2"},
      {"batch_norm", kStatistics},
      {"_native_batch_norm_legit_no_training", kStatistics},
      {"layer_norm", "f<..,a,b>, {[b], {!<b>|None}, {!<b>|None}|[a,b], {!<a,b>|None}, None}"},
      {"native_layer_norm", "f<..,b>, [b], {!<b>|None}, {!<b>|None}"},
      {"rms_norm", "f<..,b>, [b], {!<b>|None}"},
      {"group_norm", "f<n,c,h>, {1|2|c}, {!<c>|None}, {!<c>|None}"},
      {"prelu", "f<n,c,h>, {!<c>|!<1>}"},
      {"scaled_dot_product_attention",
       "f<n,h,a,e>, <n,h,b,e>, <n,h,b,e>, {None|<a,b>, is_causal=0|?<a,b>, is_causal=0}"},
      {"cat", "[x=_{|, x|, =x|, =x, x|, slice.Tensor(x)|, _to_copy(x)}]"},
      {"stack", "[x=_{|, x|, =x}]"},
      {"slice_scatter", "x=_, neg(slice.Tensor(x, 0, 1, END, 1)), 0, 1, END, 1"},
      {"select_scatter", "<a,b>, {<b>, dim=0|<a>, dim=1}"},
      {"diagonal_scatter", "<a,a>, <a>, 0, 0, 1"},
      {"view_as", "x=_, view(x)"},
      {"reshape_as", "x=_, reshape(x)"},
      {"roll", "_, dims={[]|[0]|[-1]}"},
      {"index_select", "<..,a>, -1, ^a<{b|a}>"},
      {"gather", "<a,b>, {1, ^b<a,c>|0, ^a<c,b>|-1, ^b<1,b>}"},
      {"embedding", "f<a,b>, ^a<..,c>, -1, 0"},
      {"index", "<a,b{|,c}>, {[^a<d>]|[^a<d>,^b<d>]|[^a<d,1>,^b<e>]}"},
      {"index_put", "<a,b>, [^a<d>], {<d,b>|<b>}"},
      {"index_add", "<a,b>, 0, ^a<d>, <d,b>"},
      {"index_fill", "<a,b>, 0, ^a<d>"},
      {"index_copy", "<a,b>, 0, ^a<1>, <1,b>"},
      {"scatter.src", kScatter},
      {"scatter.value", "<a,b>, dim={1|-1}, index=^b<a,{1|c}>"},
      {"scatter_add", kScatter},
      {"scatter_reduce", kScatter},
      {"masked_fill.Tensor", "_, ?~, scalar_tensor()"},
      {"fill.Tensor", "_, scalar_tensor()"},
      {"full", "[..,a]"},
      {"zeros", "[..,a]"},
      {"ones", "[..,a]"},
      {"scalar_tensor", "#"},
      {"arange", "a"},
      {"arange.start", "{0|1|-2}, a+2"},
      {"arange.start_step", "{0|1|-2|0.5}, a+3, {1|2|0.5}"},
      {"eye", "a"},
      {"dropout", "f_"},
  };
  return arguments;
}

constexpr std::string_view kUnwritten =
    " as_strided einsum nonzero item _local_scalar_dense sym_size sym_numel _assert_scalar _assert_async "
    "conv3d "
    "lift_fresh lift_fresh_copy detach_ dropout_ feature_dropout native_dropout expand_as "
    "concat empty empty_like new_empty empty_permuted empty_strided _scaled_mm "
    "_unsafe_view _unsafe_index _unsafe_index_put _cdist_forward scatter scatter_ numpy_T ";

}  // namespace

std::string phrase_for(const Operator& entry) {
  std::string packet(packet_of(entry.name));
  const bool is_unwritten = kUnwritten.find(" " + packet + " ") != std::string_view::npos;
  if (entry.storage == Storage::Written) packet.pop_back();
  for (const std::string& key : {entry.name, entry.functional_name, is_unwritten ? "" : packet}) {
    if (const auto found = written_arguments().find(key); found != written_arguments().end())
      return fmt::format("{}({})", entry.name, found->second);
  }
  const bool needs_an_image = packet.find("1d") != std::string::npos ||
                              packet.find("2d") != std::string::npos ||
                              packet.find("3d") != std::string::npos;
  if (is_unwritten || needs_an_image || entry.name.find("::") != std::string::npos ||
      entry.parameters[0].name != "self")
    return "";
  return entry.name + "(_)";
}

const std::vector<std::string_view>& motif_phrases() {
  // NOLINTBEGIN(bugprone-suspicious-missing-comma): long phrases take two lines.
  static const std::vector<std::string_view> phrases{
      // Operators that may do nothing.
      "{add|sub}.Tensor(_, {0|0.0|1})",
      "{mul|div}.Tensor(_, {1|1.0|0|-1|True})",
      "{add.Tensor|sub.Tensor|mul.Tensor|div.Tensor}(x=_, full({@x|@x|[1]|[]|[2,1]}, {0|1|0.0|1.0|#}, "
      "{x|x|None|f32|i64}))",
      "x=_; {add.Tensor|sub.Tensor|mul.Tensor|div.Tensor}({zeros_like|ones_like|full_like}(x), {x|=x})",
      "x=_; c={zeros_like|ones_like|full_like}(x); {add.Tensor|sub.Tensor|mul.Tensor|div.Tensor}(x, "
      "{neg|exp|_to_copy|view|cumsum|relu|flip|constant_pad_nd|slice.Tensor|tril}(c))",
      "{mul.Tensor|add.Tensor|sub.Tensor}(x=_, {mul.Tensor|sub.Tensor}(y==x, {0|y|0.0}))",
      "{view|reshape|expand}(x=_, @x)",
      "{neg|relu|relu_}({clone|alias|detach|_to_copy|contiguous|round|floor|ceil|trunc|repeat|slice.Tensor|"
      "constant_pad_nd}(_))",
      "constant_pad_nd(_, {[0,0]|[1,-1]|[-1,1]|[0,0,0,0]})",
      "slice.Tensor(_, start={0|0|1|-9}, end={END|END|9|-1|None}, step={1|1|2})",
      "$D={0|-1|1}; $S={0|0|1|None}, {END|9|None|-1}, {1|1|2}; slice_scatter(x=_, "
      "{neg|_to_copy|relu}(slice.Tensor({x|=x}, $D, $S)), $D, $S)",
      "{copy|copy_}({|clone|neg}(x=_), {~x|=x|_to_copy(x)|x})",
      // Operators that may undo or absorb one another.
      "$A={view|reshape}; $A($A(x=_){|, @x})",
      "permute(permute(_))",
      "$P={[1,0]|[-1,0]|[1,2,0]|[2,0,1]|[0,2,1]|[-1,-2]}; permute(permute(_, $P), $P)",
      "transpose.int(transpose.int(_))",
      "$D={0|1|-1}; {squeeze.dim(unsqueeze(_, $D), $D)|unsqueeze(squeeze.dim(_, $D), "
      "$D)|squeeze(unsqueeze(_))}",
      "$T={f16|bf16|f32|f64|i32|i8|u8|bool|i64}; _to_copy(_to_copy(x=_, $T), {x|x|f32|f64|f16|i64|i32})",
      "$T={f16|bf16|f64|i32}; x=_; add.Tensor(_to_copy({x|view(x)|permute(x)}, $T), sum({|neg}(_to_copy(x, "
      "$T))))",
      "$U={neg|abs|relu|reciprocal|flip|exp|sign|t|logical_not|clamp|hardtanh|slice.Tensor|constant_pad_nd|"
      "roll|cumsum|repeat|tril}; $U($U(_))",
      "{reciprocal(sqrt(f_))|div.Tensor(x=f_, "
      "sqrt(abs(x)))|log(exp(_))|exp(log(_))|sqrt(pow.Tensor_Scalar(_, "
      "2))|pow.Tensor_Scalar(pow.Tensor_Scalar(_))|reciprocal(sqrt(_))}",
      "$B={add.Tensor|mul.Tensor|sub.Tensor|div.Tensor}; {$B|add.Tensor|mul.Tensor|div.Tensor}($B(_, #), #)",
      "{sub|div|add|mul}.Tensor(x=_, x)",
      "mul.Tensor(x=f_, sigmoid({x|x|=x}))",
      "where.self({gt|ge|lt}.Scalar(x=_, {0|#}), {x|neg(x)}, {zeros_like(x)|mul.Tensor(x, #)|neg(x)|x})",
      "$R={sum.dim_IntList|amax|amin|mean.dim|any.dims}; $R({$R|permute|neg|mul.Scalar|expand|flip}(_))",
      "$R={amax|amin}; x=f<64,{64|65}>; add.Tensor($R(x, {[0]|[1]|[-1]}, {0|1}), {$R(x, [], "
      "{0|1})|max(x)|min(x)|amax(x, [0,1])})",
      "$C={neg|exp|relu|sum.dim_IntList|add.Tensor|clone|amax|gelu|_to_copy}; x=_; "
      "{add.Tensor|sub.Tensor}($C(x), $C(x))",
      // Softmax, with and without a scale.
      "$O={mul|div}.Tensor; $D={-1|0|1}; {_softmax|_log_softmax|softmax.int}($O(f_, {#|~|-2.0|0.5|<1>}), $D)",
      "$O={mul|div}.Tensor; t=$O({x=f_|_to_copy(x=_, f32)}, {#|~|-2.0|~}); {exp|}(sub.Tensor(t, amax(t, "
      "keepdim={1|1|1|0}), 1))",
      "log({_softmax|softmax.int}(f_))",
      // Matrix products and their neighbours.
      "m=mm(<a,b>, {|!}<b,c>); {add.Tensor(m, ~)|add.Tensor(~m, m)|add.Tensor(m, <a,c>)|add.Tensor(<c>, "
      "m)|sub.Tensor(m, ~)|add.Tensor(m, #)}",
      "add.Tensor(mm(<a,b>, <b,c>), mm(<a,d>, <d,c>))",
      "{relu|gelu|neg}(addmm(mat1=f<a,b>, mat2=!<b,c>, self={!<c>|<a,c>}))",
      "{bmm(<n,a,b>, <n,b,1>)|bmm(<n,1,b>, <n,b,c>)|bmm(<1,a,b>, <1,b,c>)|mm(<a,1>, <1,c>)|mm(<1,b>, "
      "<b,1>)|addmm(mat1=<1,b>, mat2=<b,{1|c}>, self=<1>)|addmm(mat1=<a,1>, mat2=<1,c>, self=<c>)}",
      "$A={alpha=1, beta=1|alpha=#A, beta=#B}; x=f<a,b>; cat([{addmm(!<c>, x, !<b,c>, $A), addmm(!<c>, x, "
      "!<b,c>, $A), addmm(!<c>, x, !<b,c>)|mm(x, !<b,c>), mm(x, !<b,d>)|linear(x, !<c,b>, !<c>), linear(x, "
      "!<d,b>, !<d>), linear(x, !<c,b>, {None|!<c>})}], 1)",
      "{mm|matmul}({t(<b,a>)|<a,b>}, {t(<c,b>)|permute(!<c,b>, [1,0])})",
      "s={div|mul}.Tensor(matmul(f<n,h,a,e>, transpose.int(<n,h,b,e>, -2, -1)), {#|2.0|0.5|<1>}); "
      "matmul(softmax.int({s|add.Tensor(s, {<a,b>|<n,1,1,b>|<n,h,a,b>})}, {-1|-1|3|-2}, None), <n,h,b,e>)",
      "$P=[0,2,1,3]; s=div.Tensor(matmul(permute(f<n,a,h,e>, $P), transpose.int(permute(<n,b,h,e>, $P), -2, "
      "-1)), #); matmul(softmax.int(s, -1, None), permute(<n,b,h,e>, $P))",
      "bmm(softmax.int(bmm(f<n,a,e>, transpose.int(<n,b,e>, 1, 2)), {-1|-1|1}, None), <n,b,e>)",
      // Parameters that may be folded into a layer.
      "$B={add|sub|mul|div}.Tensor; $B({linear(f<..,b>, !<c,b>, {!<c>|None})|addmm(mat1=f<a,b>, mat2=!<b,c>, "
      "self=!<c>)|mm(f<a,b>, !<b,c>)}, {+<c>|+<1,c>|+<1>|#|+<c,1>})",
      "$B={add|sub|mul|div}.Tensor; $G={1|1|2|c}; $B({conv2d|conv_transpose2d.input}(f<n,c,h+1,w+1>, "
      "!<c,c//$G,{1|2},2>, {!<c>|None}, groups=$G), {+<c,1,1>|+<1,c,1,1>|+<1>|#|+<c>})",
      "$G={1|1|2|c}; {|relu}(batch_norm({conv2d|conv_transpose2d.input}(f<n,c,h+1,w+1>, !<c,c//$G,{1|2},2>, "
      "{!<c>|None}, groups=$G), {!<c>|None}, {!<c>|None}, !<c>, +<c>))",
      "batch_norm(linear(f<a,{|c,}b>, !<c,b>, {!<c>|None}), !<c>, !<c>, !<c>, +<c>)",
      "linear(linear(f<..,a>, !<b,a>, {!<b>|None}), !<c,b>, {!<c>|None})",
      "{conv2d(constant_pad_nd(f<n,c,h,w>, [1,1,1,1], {0|0|#}), !<o,c,2,2>, "
      "groups=1)|{max_pool2d|avg_pool2d}(constant_pad_nd(f<n,c,h,w>, [1,1,1,1], {0|#}))}",
      // Joining and cutting.
      "$D={1|1|0|-1}; j=cat([<a,b>, <a,b>], $D); cat([j, slice.Tensor({j|slice.Tensor(j, 0, 0, END, 1)}, $D, "
      "0, {1|2|b|b+1|-1}, 1)], $D)",
      "$D={0|1|-1}; s=split_with_sizes(_, dim=$D); cat([{s0, s1|s1, s0|s0, s1, s2|s0, s0|s0}], {$D|$D|0|1})",
      "$D={0|1|-1}; s={split.Tensor|chunk|unbind.int}(_, dim=$D); {cat|stack}([{s0, s1|s1, s0|s0, s1, s2}], "
      "{$D|$D|0|1})",
      "s=split_with_sizes(cat([<a,b>, {<a,c>|_to_copy(<a,c>)}], {1|-1}), {[b,c]|[c,b]|[b+c]}, {1|-1}); "
      "{s0|neg(s0)}",
      "slice.Tensor(cat([x=_, =x]))",
      "cat([cat([x=_, =x]), x])",
      // Constants that are then written to, or summed.
      "cumsum(full([..,a], {1|#|True|0.5}), dtype={None|None|f32|i32|i64|f16})",
      "{|neg|sum}(scatter.value(full([a,b], #, {None|f32|i64|f16}), {1|-1}, ^b<{a|a|1},1>, #))",
      "{add.Tensor|mul.Tensor}({arange.start_step({0|1|-2}, a+3, {1|2})|arange(a)}, #)",
      "{lt|ge|eq|ne|gt|le}.Scalar(arange(a+1), #)",
      "index.Tensor(<a,b>, [arange({a|1})])",
      // Views and writes.
      "$W={relu_|neg_|add_.Tensor|mul_.Scalar|zero_|fill_.Scalar|copy_}; x=_; "
      "$W({slice.Tensor|select.int|view|transpose.int|unsqueeze|diagonal|reshape|narrow|alias}(y={clone(x)|"
      "neg(x)|x})); add.Tensor(y, {1|x}, 1)",
      "x=_; y={neg|exp|clone|relu}(x); {relu_|add_.Scalar|neg_|mul_.Scalar}({x|y}); "
      "{add.Tensor|mul.Tensor}({y|x}, {neg|exp|clone|relu}(x))",
      "x=_; {relu_|neg_|add_.Scalar}({clone|contiguous|_to_copy|reshape|add.Scalar|mul.Scalar}(x))",
      "x=<a,b>; y={neg(x)|x|clone(x)}; z={index_put(y, [^a<1>], <b>)|scatter.value(y, 1, "
      "^b<a,1>)|select_scatter(y, <b>, 0)}; {copy_(x, z)|add.Tensor(z, y)|copy_(=x, z)}",
      "x=<a,b>; y=clone(x); index_put_(x, [^a<1>], {<b>|select.int(y, 0)}); {neg(y)|add.Tensor(x, y)}",
      "x=_; y==x; t=clone(x); copy_(x, y); copy_(y, {t|neg(t)})",
  };
  // NOLINTEND(bugprone-suspicious-missing-comma)
  return phrases;
}

}  // namespace passproof::aten
