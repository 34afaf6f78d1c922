package dev.flushpoint.operator.kube;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.informers.cache.BasicItemStore;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A cache that keeps only a few fields of each object, for kinds of which there can be many, or large ones. */
public class OutlineStore<T extends HasMetadata> extends BasicItemStore<T> {
    private final UnaryOperator<T> outline;

    public OutlineStore(UnaryOperator<T> outline) {
        super(Cache::metaNamespaceKeyFunc);
        this.outline = outline;
    }

    @Override
    public @Nullable T put(String key, T object) {
        return super.put(key, outline.apply(object));
    }

    /** What identifies an object and its version. */
    public static ObjectMetaBuilder identity(HasMetadata object) {
        ObjectMeta metadata = object.getMetadata();
        return new ObjectMetaBuilder()
                .withNamespace(metadata.getNamespace())
                .withName(metadata.getName())
                .withUid(metadata.getUid())
                .withGeneration(metadata.getGeneration())
                .withResourceVersion(metadata.getResourceVersion());
    }
}
