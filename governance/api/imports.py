"""Importing many contracts or consumers in one call."""

from base64 import b64decode
from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from governance.api import fields
from governance.api.access import actor
from governance.api.bodies import valid
from governance.engine.files import text
from governance.engine.files.uploads import consumer_list
from governance.engine.formats import uploaded
from governance.models import Contract, Scope
from governance.services.documents import as_invalid
from governance.services.importing import consumers, contracts
from governance.services.importing.report import Report, Result

HOW_TO_STATE = 'state its encoding, as in "encoding": "cp1252"'


class ImportFileSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(max_length=300, help_text="With its extension, which helps to tell the format.")
    text = serializers.CharField(required=False, allow_blank=True, trim_whitespace=False)
    base64 = serializers.CharField(required=False, help_text="In place of `text`: a .zip, an .xlsx or any bytes.")

    def validate(self, attrs: dict[str, str]) -> tuple[str, bytes]:
        if ("text" in attrs) == ("base64" in attrs):
            raise serializers.ValidationError("Give either text or base64.")
        if "text" in attrs:
            return attrs["name"], attrs["text"].encode("utf-8-sig")  # the mark outranks `encoding`
        try:
            return attrs["name"], b64decode("".join(attrs["base64"].split()), validate=True)
        except ValueError as error:
            raise serializers.ValidationError({"base64": "This is not base64."}) from error


class ImportSerializer(serializers.Serializer[Any]):
    team = fields.team(required=False, allow_null=True, help_text="For rows that have no team of their own.")
    dry_run = serializers.BooleanField(default=False, help_text="Say what would happen, and change nothing.")
    encoding = serializers.CharField(default=text.UTF_8, max_length=40, help_text="Of files that are sent as base64.")


class ContractImportSerializer(ImportSerializer):
    files = serializers.ListField(child=ImportFileSerializer(), min_length=1, max_length=uploaded.MAX_FILES)
    owner = fields.person(required=False, allow_null=True, help_text="Where a document names none. Default: you.")
    managed_in = serializers.ChoiceField(Contract.Managed.values, default=Contract.Managed.GIT.value)
    dialect = serializers.CharField(required=False, max_length=30, help_text="Of the SQL files.")


class ConsumerImportSerializer(ImportSerializer):
    file = ImportFileSerializer()
    create_teams = serializers.BooleanField(default=False, help_text="Create the teams that do not exist.")


class ImportRowSerializer(serializers.Serializer[Any]):
    file = serializers.CharField()
    line = serializers.IntegerField(allow_null=True)
    result = serializers.ChoiceField([result.value for result in Result])
    slug = serializers.CharField()
    team = serializers.CharField(help_text="The team's name.")
    message = serializers.CharField()
    warnings = fields.texts()


class ImportReportSerializer(serializers.Serializer[Report]):
    counts = serializers.DictField(child=serializers.IntegerField(), help_text="The number of rows with each result.")
    warned = serializers.IntegerField(help_text="The number of rows with a warning.")
    results = ImportRowSerializer(source="rows", many=True)
    notes = fields.texts()
    missing_teams = fields.texts()


class ContractImport(APIView):
    required_scope = Scope.PUBLISH

    @extend_schema(request=ContractImportSerializer, responses=ImportReportSerializer)
    def post(self, request: Request) -> Response:
        """Register each file that is a new contract. Bad files do not stop good ones, so check `counts.error`."""
        given = valid(ContractImportSerializer, request)
        with as_invalid("files"), text.stated(given.pop("encoding"), how=HOW_TO_STATE):
            files = uploaded.gather(given.pop("files"))
        return Response(ImportReportSerializer(contracts.run(files, **given, actor=actor(request))).data)


class ConsumerImport(APIView):
    @extend_schema(request=ConsumerImportSerializer, responses=ImportReportSerializer)
    def post(self, request: Request) -> Response:
        """Register the consumers in a CSV or .xlsx file. Bad rows do not stop good ones, so check `counts.error`."""
        given = valid(ConsumerImportSerializer, request)
        name, data = given.pop("file")
        with as_invalid("file"), text.stated(given.pop("encoding"), how=HOW_TO_STATE):
            listed = consumer_list.read(data, file=name)
        return Response(ImportReportSerializer(consumers.run(listed, **given, actor=actor(request))).data)


urlpatterns = [
    path("contracts/import/", ContractImport.as_view(), name="import-contracts"),
    path("consumers/import/", ConsumerImport.as_view(), name="import-consumers"),
]
