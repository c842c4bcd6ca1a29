"""Running a built image under a cycle model: Unicorn executes, and a model of the core's pipeline times."""
