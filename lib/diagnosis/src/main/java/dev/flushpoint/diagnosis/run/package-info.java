/** Reads the API and asks the agents for a diagnosis. The operator and the plugin both use it. */
@NullMarked
package dev.flushpoint.diagnosis.run;

import org.jspecify.annotations.NullMarked;
