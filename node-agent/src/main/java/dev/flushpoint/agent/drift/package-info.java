/** Notices when the node's rules differ from the API, and who made them differ. */
@NullMarked
package dev.flushpoint.agent.drift;

import org.jspecify.annotations.NullMarked;
