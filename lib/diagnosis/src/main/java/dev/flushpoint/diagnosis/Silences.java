package dev.flushpoint.diagnosis;

import dev.flushpoint.api.Names;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.request.EditDistance;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** The finding codes that the annotation on a diagnosis or on its Service leaves out, in any letter case. */
final class Silences {
    static final FindingType UNKNOWN = FindingType.warning(
            "UnknownSilenceCode", "The annotation " + Names.SILENCE + " names a finding that does not exist.");

    private final Set<String> words = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);

    Silences(Stream<HasMetadata> annotated) {
        annotated
                .map(object -> object.getMetadata().getAnnotations().getOrDefault(Names.SILENCE, ""))
                .forEach(list -> words.addAll(List.of(list.split("[,\\s]+", -1))));
        words.remove("");
    }

    boolean has(FindingType code) {
        return words.contains(code.name());
    }

    /** Names each word that is not one of these codes, with the most similar code. */
    List<String> unknown(List<String> codes) {
        return words.stream()
                .filter(word -> codes.stream().noneMatch(word::equalsIgnoreCase))
                .map(word -> "%.60s".formatted(word))
                .map(word ->
                        "'%s', which is nearest to %s".formatted(word, Collections.min(codes, EditDistance.from(word))))
                .toList();
    }
}
