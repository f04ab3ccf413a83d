"""What a worker keeps of each project's servers, so that `usage` need only ask what changed."""
