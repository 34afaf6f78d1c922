/** What ends a fault whatever else dies: the journal, and all that replays it. */
@NullMarked
package dev.flushpoint.agent.run.journal;

import org.jspecify.annotations.NullMarked;
