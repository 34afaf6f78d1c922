/** What is known about each CNI's agent. */
@NullMarked
package dev.flushpoint.agent.cni;

import org.jspecify.annotations.NullMarked;
