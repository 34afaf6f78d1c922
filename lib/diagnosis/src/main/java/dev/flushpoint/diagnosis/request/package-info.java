/** What a user asks for, and the one GET request that the plugin and the agents send. */
@NullMarked
package dev.flushpoint.diagnosis.request;

import org.jspecify.annotations.NullMarked;
