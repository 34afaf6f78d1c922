/** The list of all resource kinds. It is the only package that depends on every kind. */
@NullMarked
package dev.flushpoint.api.registry;

import org.jspecify.annotations.NullMarked;
