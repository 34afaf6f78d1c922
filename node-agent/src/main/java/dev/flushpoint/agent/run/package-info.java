/** The one lifecycle that serves every fault, and its ties to the API. */
@NullMarked
package dev.flushpoint.agent.run;

import org.jspecify.annotations.NullMarked;
