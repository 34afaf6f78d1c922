package dev.flushpoint.operator.kube;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.KubernetesResourceList;
import io.fabric8.kubernetes.api.model.ListOptions;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Lists with an object for every node come in pages, because one response would take most of the operator's memory. */
public final class Pages {
    public static final long SIZE = 200;

    private Pages() {}

    /** Every item of a list. A page is requested when the stream reaches it. */
    public static <T extends HasMetadata> Stream<T> all(Function<ListOptions, KubernetesResourceList<T>> list) {
        Function<@Nullable String, KubernetesResourceList<T>> pageAt = token -> list.apply(
                new ListOptionsBuilder().withLimit(SIZE).withContinue(token).build());
        return Stream.iterate(
                        Optional.of(pageAt.apply(null)),
                        Optional::isPresent,
                        page -> page.map(last -> last.getMetadata().getContinue())
                                .filter(token -> !token.isEmpty())
                                .map(pageAt))
                .flatMap(page -> page.orElseThrow().getItems().stream());
    }
}
