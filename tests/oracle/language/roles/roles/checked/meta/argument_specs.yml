argument_specs:
  main:
    short_description: Checks its input
    options:
      size: {type: int, required: true}
      colour: {choices: [red, green]}
