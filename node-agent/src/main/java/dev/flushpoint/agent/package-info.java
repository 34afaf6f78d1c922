/** The node agent: executes NodeRuns on its node, and always undoes them. */
@NullMarked
package dev.flushpoint.agent;

import org.jspecify.annotations.NullMarked;
