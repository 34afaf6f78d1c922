package dev.flushpoint.agent;

import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import java.util.function.Consumer;

/** An informer event handler that treats an add and an update alike. */
public record OnChange<T>(Consumer<T> stored, Consumer<T> deleted) implements ResourceEventHandler<T> {
    /** Runs the same callback for a delete too. */
    public OnChange(Runnable changed) {
        this(_ -> changed.run(), _ -> changed.run());
    }

    @Override
    public void onAdd(T object) {
        stored.accept(object);
    }

    @Override
    public void onUpdate(T old, T object) {
        stored.accept(object);
    }

    @Override
    public void onDelete(T object, boolean finalStateUnknown) {
        deleted.accept(object);
    }
}
