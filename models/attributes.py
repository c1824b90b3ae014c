"""The attributes task."""

from lexsem.models.network import Network, ranked, rounded
from lexsem.models.results import Attributes, Label, Scored
from lexsem.models.space import Terms
from lexsem.models.tasks import AttributeOptions, Strict, unknown_choice
from lexsem.models.word2attr import LayerConfig, WordLayer


class AttributeConfig(Strict):
    attribute_layer: LayerConfig
    category_layer: LayerConfig
    types: dict[str, str]  # each attribute's, in the order of the layer's outputs
    categories: list[str]
    threshold: float


class AttributeModel(Network[AttributeConfig]):
    config_type = AttributeConfig

    def __init__(self, config: AttributeConfig) -> None:
        super().__init__(config)
        self.attribute_layer = WordLayer(config.attribute_layer)
        self.category_layer = WordLayer(config.category_layer)
        self.names = list(config.types)
        self.types = sorted(set(config.types.values()))

    def answer(self, terms: Terms, options: AttributeOptions) -> list[Attributes]:
        scores = self.attribute_layer(terms.vectors).sigmoid()
        if options.type is not None:
            if options.type not in self.types:
                raise unknown_choice("type", options.type, self.types)
            scores[:, [kind != options.type for kind in self.config.types.values()]] = -1
        lists = ranked(scores, options, threshold=self.config.threshold)
        confidences, categories = self.category_layer(terms.vectors).softmax(1).max(1)
        rows = zip(terms.describe(), terms.known, categories.tolist(), rounded(confidences), lists, strict=True)
        return [
            Attributes(
                [term],
                Label(self.config.categories[category], confidence),
                [Scored(self.names[column], score) for column, score in best],
            )
            if known
            else Attributes([term], None, [])
            for term, known, category, confidence, best in rows
        ]
