# The plugin for one older LLVM: the Rust code and isl, as Cargo built them for all versions, with a shim of its own.
#   make -f llvm/plugin.mk BUILD=target/release LLVM=19 LLVM_PREFIX=/usr/lib/llvm-19

SHIM := $(dir $(lastword $(MAKEFILE_LIST)))shim
CONFIG := $(LLVM_PREFIX)/bin/llvm-config
WORK := $(BUILD)/shim-$(LLVM)
OBJECTS := $(patsubst $(SHIM)/%.cpp,$(WORK)/%.o,$(wildcard $(SHIM)/*.cpp))
ENTRY := llvmGetPassPluginInfo
RUST_ENTRY := tessel_rust_entry
# As in build.rs.
FLAGS := -O1 -fPIC -fno-rtti -DNDEBUG -DTESSEL_RUST_ENTRY=$(RUST_ENTRY) \
	$(patsubst -I%,-isystem%,$(shell "$(CONFIG)" --cxxflags))

.DELETE_ON_ERROR:

# opt binds every symbol as it loads the result, and so names any function that this LLVM lacks.
$(BUILD)/libtessel-$(LLVM).so: $(OBJECTS) $(BUILD)/libtessel.a
	objcopy --redefine-sym $(ENTRY)=$(RUST_ENTRY) $(BUILD)/libtessel.a $(WORK)/rust.a
	echo '{ global: $(ENTRY); local: *; };' >$(WORK)/exports
	$(CXX) -shared -o $@ $(OBJECTS) $(WORK)/rust.a -lpthread -ldl \
		-Wl,--gc-sections,--strip-debug,--version-script=$(WORK)/exports,-z,relro,-z,now,-z,noexecstack
	rm $(WORK)/rust.a
	"$(LLVM_PREFIX)/bin/opt" -load-pass-plugin $(abspath $@) -passes=tessel -disable-output </dev/null

$(WORK)/%.o: $(SHIM)/%.cpp $(wildcard $(SHIM)/*.h) $(CONFIG)
	@mkdir -p $(WORK)
	$(CXX) $(FLAGS) -c $< -o $@
