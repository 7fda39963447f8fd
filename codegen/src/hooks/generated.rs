//! Hooks in the generated code, and the function that runs it and has its stores undone.

use inkwell::values::{BasicValueEnum, FunctionValue, IntValue};
use tessel_llvm::edit;
use tessel_llvm::ir::{Block, Opcode, Value};
use tessel_model::Scop;
use tessel_trace::Role;

use super::emitter::{Cells, Emitter};
use super::{Built, original};

/// Sends `call` through a wrapper, which returns `false` after the rewind, so that the original nest runs next.
pub(super) fn hook(emitter: &mut Emitter, call: Value, scop: &Scop) -> Built {
    let body = call.callee().expect("a direct call of the generated code");
    for function in parts(body) {
        instructions(function).into_iter().try_for_each(|instruction| hook_instruction(emitter, instruction))?;
        edit::forget_effects(function);
    }
    let wrapper = wrap(emitter, body, scop)?;
    let call = call.as_instruction().expect("a call");
    call.set_operand(call.get_num_operands() - 1, wrapper.as_global_value().as_pointer_value());
    Ok(())
}

fn instructions(function: FunctionValue) -> Vec<Value> {
    function.get_basic_block_iter().map(Block::of).flat_map(Block::instructions).collect()
}

/// The body and the functions that were outlined from it.
fn parts(body: FunctionValue) -> Vec<FunctionValue> {
    let (mut parts, mut done) = (vec![body], 0);
    while let Some(&function) = parts.get(done) {
        for instruction in instructions(function) {
            let module = tessel_llvm::plugin::module_of(body);
            let constants = instruction.operands().into_iter().filter(|operand| operand.is_constant());
            for other in
                constants.filter_map(|constant| module.get_function(&constant.name())).chain(instruction.callee())
            {
                if other.get_name().to_string_lossy().contains(".tessel") && !parts.contains(&other) {
                    parts.push(other);
                }
            }
        }
        done += 1;
    }
    parts
}

/// The stores that keep `errno` are volatile, and so get no hook.
fn hook_instruction(emitter: &mut Emitter, instruction: Value) -> Built {
    let operands = instruction.operands();
    match (instruction.opcode(), instruction.callee_name().as_deref()) {
        (Some(Opcode::Alloca), _) => {
            let ty = instruction.as_instruction().and_then(|alloca| alloca.get_allocated_type().ok());
            hook_scratch(emitter, instruction, operands[0], emitter.stride_of(&ty.expect("an alloca has a type")))
        }
        (_, Some(name)) if name.starts_with("tessel.scratch.take") => {
            hook_scratch(emitter, instruction, operands[0], 1)
        }
        (_, Some("llvm.masked.store" | "llvm.masked.scatter")) => hook_lanes(emitter, instruction),
        _ => match original::touched(emitter, instruction, None)?.and_then(|touched| touched.stored) {
            Some(cells) => {
                let site = emitter.site(Role::Generated, instruction, &cells);
                emitter.event("write", site, &cells)
            }
            None => Ok(()),
        },
    }
}

fn hook_scratch(emitter: &Emitter, allocation: Value, count: Value, size: u64) -> Built {
    emitter.after(allocation);
    let bytes = emitter.builder.build_int_mul(emitter.widened(count)?, emitter.word(size), "")?;
    emitter.call("scratch", &[allocation.as_basic(), bytes.into()])
}

/// A lane that is masked off stores no bytes.
fn hook_lanes(emitter: &mut Emitter, store: Value) -> Built {
    let operands: Vec<_> = store.operands().into_iter().map(Value::as_basic).collect();
    let (ty, mask) = (operands[0].into_vector_value().get_type(), operands[operands.len() - 1].into_vector_value());
    let (size, mut site) = (emitter.size_of(&ty.get_element_type()), None);
    emitter.before(store);
    for lane in 0..u64::from(ty.get_size()) {
        let (builder, index) = (&emitter.builder, emitter.word(lane));
        let start = match operands[1] {
            BasicValueEnum::VectorValue(pointers) => {
                builder.build_extract_element(pointers, index, "")?.into_pointer_value()
            }
            first => {
                let first = first.into_pointer_value();
                let address = builder.build_ptr_to_int(first, index.get_type(), "")?;
                builder.build_int_to_ptr(
                    builder.build_int_add(address, emitter.word(lane * size), "")?,
                    first.get_type(),
                    "",
                )?
            }
        };
        let is_on = builder.build_extract_element(mask, index, "")?.into_int_value();
        let bytes = builder.build_select(is_on, emitter.word(size), emitter.word(0), "")?.into_int_value();
        let cells = Cells { start, bytes, size: size as u32 };
        let site = *site.get_or_insert_with(|| emitter.site(Role::Generated, store, &cells));
        emitter.event("write", site, &cells)?;
    }
    Ok(())
}

/// `enter(parameters and bases) && rewind(body(..))`
fn wrap<'ctx>(emitter: &Emitter<'ctx>, body: FunctionValue<'ctx>, scop: &Scop) -> Built<FunctionValue<'ctx>> {
    let (context, builder) = (emitter.context, &emitter.builder);
    let wrapper = emitter.begin(&format!("tessel.trace.{}", body.get_name().to_string_lossy()), body.get_type());
    wrapper.set_call_conventions(body.get_call_conventions());
    let arguments = wrapper.get_params();
    let (params, rest) = arguments.split_at(scop.params.len());
    let bases = rest[scop.inputs.len()..]
        .iter()
        .map(|base| builder.build_ptr_to_int(base.into_pointer_value(), context.i64_type(), ""));
    let words: Vec<IntValue> =
        params.iter().map(|param| Ok(param.into_int_value())).chain(bases).collect::<Built<_>>()?;

    let ty = context.i64_type().array_type(words.len() as u32);
    let (slot, mut array) = (builder.build_alloca(ty, "arguments")?, ty.const_zero());
    for (&word, index) in words.iter().zip(0..) {
        array = builder.build_insert_value(array, word, index, "")?.into_array_value();
    }
    builder.build_store(slot, array)?;
    let is_traced = emitter.ask("enter", &[slot.into(), emitter.word(words.len() as u64).into()])?;
    let [traced, untraced] = ["traced", "untraced"].map(|name| context.append_basic_block(wrapper, name));
    builder.build_conditional_branch(is_traced, traced, untraced)?;

    builder.position_at_end(untraced);
    builder.build_return(Some(&context.bool_type().const_zero()))?;

    builder.position_at_end(traced);
    let call = builder.build_call(body, &arguments.into_iter().map(Into::into).collect::<Vec<_>>(), "ran")?;
    call.set_call_convention(body.get_call_conventions());
    let ran = call.try_as_basic_value().basic().expect("the generated code returns a bool").into_int_value();
    // C passes a `bool` extended to 32 bits.
    let ran = builder.build_int_z_extend(ran, context.i32_type(), "")?;
    builder.build_return(Some(&emitter.ask("rewind", &[ran.into()])?))?;
    Ok(wrapper)
}
