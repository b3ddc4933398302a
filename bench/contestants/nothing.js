// Running this takes as long as Node's own start.
