/** The automatic repair of rules that were lost outside an experiment. */
@NullMarked
package dev.flushpoint.agent.watch.repair;

import org.jspecify.annotations.NullMarked;
