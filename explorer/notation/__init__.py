"""Reading plan text, such as `TC3(KA2(R16))`.

The manual is docs/plans.md. This is the grammar of format 1:

plan     = [tree] {tree "@" lengths}
tree     = "*" | NAME ["[" option {"," option} "]"] ["(" tree {"," tree} ")"]
option   = NAME "=" NUMBER | "inline" | "unrolled" | "looped"
lengths  = NUMBER ["-" NUMBER] {"," NUMBER ["-" NUMBER]}

A "*" stands for the clause that lists its length. If none does, it is a hole.
"""
