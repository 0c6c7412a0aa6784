// Writes a Document as MSCCL XML. No XML library is used, because the runtimes' parsers refuse what
// a library may write: a declaration, tabs, or a line break between attributes.
#include <fmt/format.h>

#include "algorithms/msccl/document.hpp"

namespace collsim::msccl {
namespace {

template <class Value>
std::string attribute(std::string_view name, const Value& value) {
  return fmt::format(" {}=\"{}\"", name, value);
}

std::string_view name_of(Buffer buffer) {
  return buffer_names.at(static_cast<std::size_t>(buffer));
}

std::string algo_tag(const Document& document) {
  std::string text =
      "<algo" + attribute("name", xml_escaped(document.name)) +
      attribute("proto", document.protocol) + attribute("nchannels", document.channels) +
      attribute("nchunksperloop", document.chunks_per_loop) +
      attribute("ngpus", document.gpus.size()) + attribute("coll", document.collective) +
      attribute("inplace", document.in_place ? 1 : 0);
  if (document.out_of_place) text += attribute("outofplace", *document.out_of_place ? 1 : 0);
  if (document.min_bytes) text += attribute("minBytes", *document.min_bytes);
  if (document.max_bytes) text += attribute("maxBytes", *document.max_bytes);
  if (document.root.valid()) text += attribute("root", document.root.value);
  if (!document.fabric.empty()) text += attribute("fabric", xml_escaped(document.fabric));
  return text + ">\n";
}

std::string block_element(LaneId id, const Block& block) {
  std::string text = fmt::format(R"(    <tb id="{}" send="{}" recv="{}" chan="{}")", id.value,
                                 block.send.value, block.receive.value, block.channel);
  std::string path;
  for (const LinkId link : block.path)
    path += (path.empty() ? "" : ",") + std::to_string(link.value);
  if (!path.empty() && path.size() <= max_attribute_bytes) text += attribute("path", path);
  if (block.weight > 1) text += attribute("weight", block.weight);
  text += ">\n";
  for (int index = 0; const Instruction& step : block.steps) {
    text += fmt::format(R"(      <step s="{}" type="{}" srcbuf="{}" srcoff="{}" dstbuf="{}" )"
                        R"(dstoff="{}" cnt="{}" depid="{}" deps="{}" hasdep="{:d}"/>)"
                        "\n",
                        index++, info(step.type).name, name_of(step.source.buffer),
                        step.source.first, name_of(step.target.buffer), step.target.first,
                        step.source.count, step.wait.lane.value, step.wait.index, step.signals);
  }
  return text + "    </tb>\n";
}

}  // namespace

std::string xml_escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (std::string_view("&<>\"'").find(letter) != std::string_view::npos) {
      result += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      // XML cannot hold control characters.
      result += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  return result;
}

std::string to_xml(const Document& document) {
  std::string text = algo_tag(document);
  for (const Rank rank : document.gpus.ids()) {
    const Gpu& gpu = document.gpus[rank];
    text += fmt::format("  <gpu id=\"{}\" i_chunks=\"{}\" o_chunks=\"{}\" s_chunks=\"{}\">\n",
                        rank.value, gpu.chunks[0], gpu.chunks[1], gpu.chunks[2]);
    for (const LaneId id : gpu.blocks.ids()) text += block_element(id, gpu.blocks[id]);
    text += "  </gpu>\n";
  }
  return text + "</algo>\n";
}

}  // namespace collsim::msccl
