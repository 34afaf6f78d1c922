/** Which of a node's containers a fault could get restarted, and which it did. */
@NullMarked
package dev.flushpoint.operator.restart;

import org.jspecify.annotations.NullMarked;
