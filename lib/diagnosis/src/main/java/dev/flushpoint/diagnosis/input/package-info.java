/** What a diagnosis has read from the API and the agents, and what a tenant may see of it. */
@NullMarked
package dev.flushpoint.diagnosis.input;

import org.jspecify.annotations.NullMarked;
