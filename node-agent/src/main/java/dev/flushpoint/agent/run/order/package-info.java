/** A run's ties to the API: its status, its partner, and requests to stop. */
@NullMarked
package dev.flushpoint.agent.run.order;

import org.jspecify.annotations.NullMarked;
