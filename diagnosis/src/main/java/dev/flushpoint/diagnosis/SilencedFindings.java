package dev.flushpoint.diagnosis;

import dev.flushpoint.api.Names;
import dev.flushpoint.diagnosis.check.EditDistance;
import dev.flushpoint.diagnosis.check.FindingType;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** The finding codes that the annotation on a diagnosis or its Service leaves out. Letter case does not matter. */
record SilencedFindings(Set<String> words) {
    static final FindingType UNKNOWN = FindingType.warning(
            "UnknownSilenceCode", "The annotation " + Names.SILENCE + " names a finding that does not exist.");

    static SilencedFindings of(Stream<? extends HasMetadata> objects) {
        Set<String> words = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
        objects.map(object -> object.getMetadata().getAnnotations().getOrDefault(Names.SILENCE, ""))
                .forEach(list -> words.addAll(List.of(list.split("[,\\s]+", -1))));
        words.remove("");
        return new SilencedFindings(words);
    }

    boolean covers(FindingType code) {
        return words.contains(code.name());
    }

    /** Names each word that is not a finding code, with the most similar code. */
    List<String> unknown(List<String> codes) {
        return words.stream()
                .filter(word -> codes.stream().noneMatch(word::equalsIgnoreCase))
                .map(word -> "%.60s".formatted(word))
                .map(word ->
                        "'%s', which is nearest to %s".formatted(word, Collections.min(codes, EditDistance.from(word))))
                .toList();
    }
}
