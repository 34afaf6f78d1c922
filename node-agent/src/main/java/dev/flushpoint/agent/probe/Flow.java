package dev.flushpoint.agent.probe;

/** What each attempt sends, and to which target. */
public sealed interface Flow permits ProbePath, MarkedFlow, MarkedFlow.InTurn, HttpFlow {}
