/** RolloutExperiment: pods leave a Service while nodes watch. */
@NullMarked
package dev.flushpoint.api.rollout;

import org.jspecify.annotations.NullMarked;
