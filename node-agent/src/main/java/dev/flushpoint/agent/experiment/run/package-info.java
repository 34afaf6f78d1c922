/** The lifecycle that every kind of run goes through. It makes no API request. */
@NullMarked
package dev.flushpoint.agent.experiment.run;

import org.jspecify.annotations.NullMarked;
