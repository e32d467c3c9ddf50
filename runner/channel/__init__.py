"""The controller's end of the conversation with an agent."""
