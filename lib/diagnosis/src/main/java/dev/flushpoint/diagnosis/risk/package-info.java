/** The checks for settings that break nothing now, and will in a rollout or an outage. */
@NullMarked
package dev.flushpoint.diagnosis.risk;

import org.jspecify.annotations.NullMarked;
