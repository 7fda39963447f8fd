// Adds options to the host's command line. Their values are parsed and kept in Rust.

#include "llvm-c/Core.h"
#include "llvm/Support/CommandLine.h"

using namespace llvm;

// Returns null, or a message for LLVMDisposeMessage.
using TesselSetOption = char *(*)(const void *Context, const char *Value, size_t Length);

namespace {

class ForwardedOption : public cl::opt<std::string> {
  TesselSetOption Set;
  const void *Context;

  bool handleOccurrence(unsigned, StringRef, StringRef Value) override {
    char *Message = Set(Context, Value.data() ? Value.data() : "", Value.size());
    if (!Message)
      return false;
    error(Message);
    LLVMDisposeMessage(Message);
    return true;
  }

public:
  ForwardedOption(StringRef Name, StringRef Value, StringRef Help, TesselSetOption Set, const void *Context)
      : opt(Name, cl::desc(Help), cl::value_desc(Value.empty() ? "true|false" : Value),
            Value.empty() ? cl::ValueOptional : cl::ValueRequired),
        Set(Set), Context(Context) {}
};

} // namespace

// The strings must live as long as the process, as the option does.
extern "C" void tessel_add_option(const char *Name, size_t NameLength, const char *Value, size_t ValueLength,
                                  const char *Help, size_t HelpLength, TesselSetOption Set, const void *Context) {
  new ForwardedOption({Name, NameLength}, {Value, ValueLength}, {Help, HelpLength}, Set, Context);
}
