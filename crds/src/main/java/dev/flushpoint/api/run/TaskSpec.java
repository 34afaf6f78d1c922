package dev.flushpoint.api.run;

/** What one kind of experiment puts in a NodeRun. */
public interface TaskSpec {}
