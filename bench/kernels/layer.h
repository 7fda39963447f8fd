// A convolution layer with a bias and a ReLU, by oneDNN. The weights are laid out once, ahead of the measurement. The
// images stay as the plain loops have them, so each call includes any change of layout that oneDNN asks for.
#include <dnnl.hpp>

class Layer {
  using Memory = dnnl::memory;
  using Tag = Memory::format_tag;
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  std::vector<std::pair<dnnl::primitive, std::unordered_map<int, Memory>>> steps;

  static Memory::desc floats(const Memory::dims &sizes, Tag tag) { return {sizes, Memory::data_type::f32, tag}; }

public:
  struct Tensor {
    Memory::dims sizes;
    Tag tag;
    float *data;
  };

  Layer(Tensor in, Tensor weights, Tensor bias, Tensor out, long stride, long pad) {
    auto given = [&](const Tensor &tensor) { return Memory(floats(tensor.sizes, tensor.tag), engine, tensor.data); };
    auto free = [&](const Tensor &tensor) { return floats(tensor.sizes, tensor.tag == Tag::nhwc ? Tag::nhwc : Tag::any); };
    dnnl::post_ops relu;
    relu.append_eltwise(1, dnnl::algorithm::eltwise_relu, 0, 0);
    dnnl::primitive_attr attributes;
    attributes.set_post_ops(relu);
    dnnl::convolution_forward::primitive_desc plan(
        {dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, free(in), free(weights), free(bias),
         free(out), {stride, stride}, {pad, pad}, {pad, pad}},
        attributes, engine);

    Memory from = given(in), to = given(out), plain = given(weights), packed(plan.weights_desc(), engine);
    dnnl::reorder(plain, packed).execute(stream, plain, packed);
    Memory source = plan.src_desc() == from.get_desc() ? from : Memory(plan.src_desc(), engine);
    Memory result = plan.dst_desc() == to.get_desc() ? to : Memory(plan.dst_desc(), engine);
    if (source != from) steps.push_back({dnnl::reorder(from, source), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, source}}});
    steps.push_back({dnnl::convolution_forward(plan),
                     {{DNNL_ARG_SRC, source}, {DNNL_ARG_WEIGHTS, packed}, {DNNL_ARG_BIAS, given(bias)}, {DNNL_ARG_DST, result}}});
    if (result != to) steps.push_back({dnnl::reorder(result, to), {{DNNL_ARG_FROM, result}, {DNNL_ARG_TO, to}}});
  }

  void run() {
    for (auto &[primitive, arguments] : steps) primitive.execute(stream, arguments);
    stream.wait();
  }
};
