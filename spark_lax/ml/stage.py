"""What all our stages share: their parameters, and how they are saved."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

from pyspark.ml.param import Param, Params
from pyspark.ml.util import MLReadable, MLReader, MLWritable, MLWriter
from pyspark.sql import SparkSession

from spark_lax.api.model import Model, load_model
from spark_lax.engines import engine_for
from spark_lax.engines.files import Location
from spark_lax.errors import InputError
from spark_lax.formats.shapes import damaged
from spark_lax.formats.stage import StoredStage, new_folder_name, read_stage, write_stage
from spark_lax.ml.params import Parameter, is_table, parameters_of
from spark_lax.wording import listed


class Stage(Params, MLReadable, MLWritable):
    """Gives a subclass a Param, a getter and a setter for each keyword of the `function` that it calls."""

    _parameters: ClassVar[dict[str, Parameter]]
    _defaults: ClassVar[Mapping[str, Any]]

    def __init_subclass__(
        cls, function: Callable[..., Any] | None = None, defaults: Mapping[str, Any] | None = None
    ) -> None:
        if function is None:
            # A user's subclass of one of our stages inherits its parameters.
            return
        cls._parameters = parameters_of(function)
        cls._defaults = defaults or {}
        for name, parameter in cls._parameters.items():
            setattr(cls, name, Param(Params._dummy(), name, parameter.description, parameter.convert))
            title = name[0].upper() + name[1:]
            setattr(cls, f"get{title}", lambda self, name=name: self.getOrDefault(name))
            setattr(cls, f"set{title}", lambda self, value, name=name: self.setParams(**{name: value}))

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._setDefault(**self._defaults)
        self.setParams(**params)

    def setParams(self, **params: Any) -> Self:
        """Sets the given parameters, but for those that are None."""
        for name in params:
            if not self.hasParam(name):
                names = listed((param.name for param in self.params), most=50)
                raise InputError(f"{type(self).__name__} has no parameter '{name}'. It has: {names}.")
        return self._set(**{name: value for name, value in params.items() if value is not None})

    def write(self) -> MLWriter:
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader:
        return _Reader(cls)

    def _values(self) -> dict[str, Any]:
        return {name: self.getOrDefault(name) for name in self._parameters if self.isDefined(name)}

    def _values_shared_with(self, other: "Stage") -> dict[str, Any]:
        return {name: value for name, value in self._values().items() if other.hasParam(name)}

    def _arguments(self) -> dict[str, Any]:
        """The parameters, as keywords of the function."""
        return {self._parameters[name].argument: value for name, value in self._values().items()}

    def _save_fit(self, folder: Location) -> None:
        """Estimators have nothing to save but their parameters."""

    def _load_fit(self, spark: SparkSession, folder: Location) -> None:
        """See `_save_fit`."""


class _Writer(MLWriter):
    """The stock writer cannot overwrite under Spark Connect."""

    def __init__(self, stage: Stage) -> None:
        super().__init__()
        self._stage = stage

    def save(self, path: str) -> None:
        stage = self._stage
        engine = engine_for(self._sparkSession or SparkSession.active())
        folder = engine.locate(path)
        if folder.exists() and not self.shouldOverwrite:
            raise InputError(f"'{folder}' already exists. Choose another path, or use write().overwrite().")
        stored = StoredStage(f"spark_lax.ml.{type(stage).__name__}", stage.uid, params={}, tables={}, models={})
        for name, value in stage._values().items():
            if isinstance(value, Model):
                stored.models[name] = new_folder_name()
                value.save((folder / stored.models[name]).uri)
            elif is_table(value):
                stored.tables[name] = new_folder_name()
                engine.write(engine.table(value, name), folder / stored.tables[name], "parquet")
            else:
                stored.params[name] = value
        stage._save_fit(folder)
        write_stage(folder, stored)


class _Reader(MLReader):
    def __init__(self, stage_class: type[Stage]) -> None:
        super().__init__()
        self._stage_class = stage_class

    def load(self, path: str) -> Stage:
        spark = self._sparkSession or SparkSession.active()
        folder = engine_for(spark).locate(path)
        stored = read_stage(folder)
        if not stored.class_name.endswith(f".{self._stage_class.__name__}"):
            raise InputError(f"'{folder}' holds a {stored.class_name}. Load it with that class.")
        tables = {name: spark.read.parquet((folder / inner).pattern) for name, inner in stored.tables.items()}
        models = {name: load_model(spark, (folder / inner).uri) for name, inner in stored.models.items()}
        try:
            stage = self._stage_class(**stored.params, **tables, **models)._resetUid(stored.uid)
        except (TypeError, ValueError, OverflowError) as error:
            raise damaged(folder, str(error).rstrip(".")) from None
        stage._load_fit(spark, folder)
        return stage
