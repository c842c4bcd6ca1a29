"""Keeping a small buffer of a function in variables, which a back end may hold in registers."""

from explorer.model.program.code import Block, Function, walk
from explorer.model.program.operations import Instruction, Variable


def keep_in_variables(function: Function, argument: Variable) -> None:
    """Remove a pointer argument from the function, and give each word of its buffer a variable instead.

    The buffer must be scratch that the function accesses at fixed offsets only, and passes to no other function.
    """
    function.arguments = tuple(other for other in function.arguments if other != argument)
    for block in walk(function.body):
        if isinstance(block, Block):
            instructions = block.instructions
            block.instructions = []
            for instruction in instructions:
                word = Variable(f"{argument.name}{instruction.imm}")
                if instruction.variable != argument:
                    block.instructions.append(instruction)
                elif instruction.op == "store":
                    block.words[word] = instruction.args[0]
                else:
                    block.instructions.append(Instruction("get", instruction.outs, variable=word))
