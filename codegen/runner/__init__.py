"""Running a built image under the Cortex-M4 cycle model: Unicorn executes, and a model of the pipeline times."""
